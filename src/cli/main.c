/* Finds the command, parses its options, runs it and turns its outcome into an exit status. */
#include "cli/command.h"
#include "cli/help.h"
#include "cli/term.h"
#include "db/db.h"
#include "os/certificates.h"
#include "os/fs.h"
#include "os/os.h"
#include "project/js.h"

#include <getopt.h>
#include <stdio.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_INTERRUPTED = 130 };

static bool find_command(Arena *a, const char *name, const Command **out, Err *err) {
    StrList names = {0};
    for (const Command *const *c = COMMANDS; (*out = *c); c++) {
        if (str_eq((*c)->name, name)) return true;
        PUSH(a, &names, (*c)->name);
    }
    const char *nearest = strs_nearest(names, name);
    err_set(err, ERR_USAGE, "there is no command \"%s\"", name);
    if (nearest)
        err_hint(err, "Did you mean \"%s\"?", nearest);
    else
        err_hint(err, "Run \"tarn --help\" to see the commands.");
    return false;
}

static bool unknown_option(Arena *a, const Command *command, const char *typed, Err *err) {
    OptionList options = command_options(a, command);
    StrList names = {0};
    EACH (option, options) PUSH(a, &names, str_fmt(a, "--%s", option->name));
    typed = str_slice(a, typed, strcspn(typed, "="));
    const char *nearest = strs_nearest(names, typed);
    err_set(err, ERR_USAGE, "command \"%s\" has no option \"%s\"", command->name, typed);
    if (nearest && !str_eq(nearest, typed)) err_hint(err, "Did you mean \"%s\"?", nearest);
    return false;
}

/* SQL may start with a comment, which looks like an option but for its line break. */
static bool is_commented_sql(const Command *command, const char *typed) {
    return str_eq(command->operands, "[SQL]") && strchr(typed, '\n');
}

/* As in "--actions a b", where "b" could be nothing else. */
static bool takes_several(const Command *command, const Option *option) {
    return !command->max_operands && option->value && str_ends(option->value, "...");
}

static bool parse_options(const Command *command, int argc, char **argv, Args *args, Err *err) {
    enum { FIRST_CODE = 256 };
    Arena *a = args->arena;
    OptionList options = command_options(a, command);
    struct option *longs = NEW_ARRAY(a, struct option, options.len + 1);
    Buf letters = {.arena = a};
    buf_char(&letters, ':');
    for (size_t i = 0; i < options.len; i++) {
        const Option *o = &options.items[i];
        longs[i] = (struct option){o->name, o->value != NULL, NULL,
                                   o->letter ? o->letter : FIRST_CODE + (int)i};
        if (o->letter) buf_fmt(&letters, "%c%s", o->letter, o->value ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, buf_text(&letters), longs, NULL)) != -1;) {
        if (code == ':')
            return fail(err, ERR_USAGE, "option \"%s\" needs a value", argv[optind - 1]);
        if (code == '?' && !optopt && is_commented_sql(command, argv[optind - 1])) {
            PUSH(a, &args->operands, argv[optind - 1]);
            continue;
        }
        if (code == '?') {
            bool is_letter = optopt && optopt < FIRST_CODE && !str_starts(argv[optind - 1], "--");
            return unknown_option(a, command,
                                  is_letter ? str_fmt(a, "-%c", optopt) : argv[optind - 1], err);
        }
        const struct option *found = longs;
        while (found->val != code) found++;
        const Option *option = &options.items[found - longs];
        bool is_path = option->value && str_among(option->value, "file folder dir");
        PUSH(a, &args->given,
             (struct GivenOption){found->name, is_path ? path_with_slashes(a, optarg) : optarg});
        while (takes_several(command, option) && optind < argc && *argv[optind] != '-')
            PUSH(a, &args->given, (struct GivenOption){found->name, argv[optind++]});
    }
    for (int i = optind; i < argc; i++)
        PUSH(a, &args->operands, command->takes_paths ? path_with_slashes(a, argv[i]) : argv[i]);
    return true;
}

static bool count_operands(const Command *command, StrList operands, Err *err) {
    if ((int)operands.len < command->min_operands)
        err_set(err, ERR_USAGE, "command \"%s\" needs %s", command->name, command->operands);
    else if (command->max_operands >= 0 && (int)operands.len > command->max_operands)
        err_set(err, ERR_USAGE, "command \"%s\" did not expect \"%s\"", command->name,
                operands.items[command->max_operands]);
    else
        return true;
    err_hint(err, "For example: %s", command->example);
    return false;
}

static bool dispatch(Arena *a, int argc, char **argv, Err *err) {
    for (; argc > 1 && str_eq(argv[0], "-C"); argc -= 2, argv += 2) {
        if (fs_change_folder(argv[1], err)) continue;
        err->kind = ERR_USAGE;
        return false;
    }
    const Command *command = NULL;
    if (argc == 0 || str_eq(argv[0], "--help") || str_eq(argv[0], "-h") ||
        str_eq(argv[0], "help")) {
        if (argc > 1) TRY(find_command(a, argv[1], &command, err));
        fputs(command ? help_command(a, command) : help_program(a), argc ? stdout : stderr);
        return argc || fail(err, ERR_USAGE, "%s", "");
    }
    if (str_eq(argv[0], "--version")) return puts("tarn " TARN_VERSION) >= 0;

    Args args = {.arena = a};
    TRY(find_command(a, argv[0], &command, err) && parse_options(command, argc, argv, &args, err));
    args.command = command->name;
    if (args_has(&args, "help")) return fputs(help_command(a, command), stdout) >= 0;
    TRY(count_operands(command, args.operands, err));
    /* A project is compiled before the command has looked at its limits, or refused a bad one. */
    int64_t memory;
    if (args_has(&args, "memory") && str_to_size(args_text(&args, "memory"), &memory))
        js_fit_in_process(memory);
    cancel_on_signals();
    return command->run(&args, err);
}

int main(int argc, char **argv) {
    certificates_use_system();
    os_init();
    Arena *a = arena_new();
    Err err = {0};
    bool ok = dispatch(a, argc - 1, argv + 1, &err);
    if ((fflush(stdout) != 0 || ferror(stdout)) && ok)
        ok = fail(&err, ERR_IO, "could not write to standard output");
    term_live((StrList){0});
    if (!ok && err.msg[0]) term_error(&err);
    db_process_ends();
    arena_free(a);
    if (ok) return EXIT_DONE;
    return err.kind == ERR_USAGE       ? EXIT_USAGE
           : err.kind == ERR_CANCELLED ? EXIT_INTERRUPTED
                                       : EXIT_FAILED;
}
