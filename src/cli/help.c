#include "cli/help.h"

static void add_options(Arena *a, OptionList *list, const Option *table) {
    for (; table && (table->name || table->include); table++) {
        if (table->name)
            PUSH(a, list, *table);
        else
            add_options(a, list, table->include);
    }
}

OptionList command_options(Arena *a, const Command *command) {
    OptionList list = {0};
    add_options(a, &list, command->options);
    PUSH(a, &list, (Option){"help", NULL, "show this help", 'h'});
    return list;
}

CommandList listed_commands(Arena *a) {
    CommandList list = {0};
    for (CommandGroup group = 0; group < GROUP_INTERNAL; group++)
        for (const Command *const *c = COMMANDS; *c; c++)
            if ((*c)->group == group) PUSH(a, &list, *c);
    return list;
}

/* The heading that goes above a member of `list`, or NULL. */
static const char *group_title(CommandList list, const Command **c) {
    static const char *const titles[] = {[GROUP_BUILD] = "Build a project",
                                         [GROUP_DATA] = "Read and convert data",
                                         [GROUP_SERVE] = "Keep it running",
                                         [GROUP_LAKE] = "Look after the lake"};
    return c == list.items || c[-1]->group != c[0]->group ? titles[c[0]->group] : NULL;
}

const char *help_program(Arena *a) {
    CommandList commands = listed_commands(a);
    Buf out = {.arena = a};
    buf_str(&out, "tarn takes raw files to checked tables.\n\nUsage: tarn [-C DIR] COMMAND\n");
    EACH (c, commands) {
        const char *title = group_title(commands, c);
        if (title) buf_fmt(&out, "\n%s:\n", title);
        buf_fmt(&out, "  %-11s %s\n", (*c)->name, (*c)->summary);
    }
    buf_str(&out,
            "\nStart with \"tarn init\". \"tarn COMMAND --help\" lists a command's options.\n");
    return buf_text(&out);
}

static const char *option_label(Arena *a, const Option *o) {
    return str_fmt(a, "%s--%s%s%s", o->letter ? str_fmt(a, "-%c, ", o->letter) : "    ", o->name,
                   o->value ? " " : "", o->value ? o->value : "");
}

const char *help_command(Arena *a, const Command *command) {
    OptionList options = command_options(a, command);
    int width = 0;
    EACH (o, options) width = MAX(width, (int)strlen(option_label(a, o)));
    Buf out = {.arena = a};
    buf_fmt(&out, "tarn %s: %s\n\nUsage: tarn %s [OPTIONS]%s%s\n\nOptions:\n", command->name,
            command->summary, command->name, command->operands ? " " : "",
            command->operands ? command->operands : "");
    EACH (o, options) buf_fmt(&out, "  %-*s  %s\n", width, option_label(a, o), o->help);
    buf_fmt(&out, "\nExample:\n  %s\n", command->example);
    return buf_text(&out);
}

/* The leading \& keeps a dot from being read as a request. */
static const char *roff(Arena *a, const char *text) {
    text = str_replace(a, str_replace(a, text, "\\", "\\e"), "-", "\\-");
    return str_fmt(a, "\\&%s", str_replace(a, text, "'", "\\(aq"));
}

static void man_command(Buf *out, const Command *command) {
    Arena *a = out->arena;
    OptionList options = command_options(a, command);
    buf_fmt(out, ".SS tarn %s %s\n%s\n", command->name,
            command->operands ? roff(a, command->operands) : "", roff(a, command->summary));
    EACH (o, options)
        if (!str_eq(o->name, "help"))
            buf_fmt(out, ".TP\n\\fB%s\\fR\n%s\n", roff(a, str_trim(a, option_label(a, o))),
                    roff(a, o->help));
    buf_fmt(out, ".PP\nExample: \\fB%s\\fR\n", roff(a, command->example));
}

const char *help_man_page(Arena *a) {
    CommandList commands = listed_commands(a);
    Buf out = {.arena = a};
    buf_str(&out, ".TH TARN 1 \"\" \"tarn " TARN_VERSION "\"\n.nh\n.ad l\n"
                  ".SH NAME\ntarn \\- take raw files and streams to checked tables\n"
                  ".SH SYNOPSIS\n\\fBtarn\\fR [\\fB\\-C\\fR DIR] COMMAND [OPTIONS]\n"
                  ".br\n\\fBtarn \\-\\-version\\fR\n"
                  ".SH DESCRIPTION\nCommands work on the project in the working folder, or in DIR. "
                  "Results go to standard output, and messages to standard error. "
                  "Every command takes \\fB\\-\\-help\\fR.\n");
    EACH (c, commands) {
        const char *title = group_title(commands, c);
        if (title) buf_fmt(&out, ".SH %s\n", title);
        man_command(&out, *c);
    }
    buf_str(&out, ".SH EXIT STATUS\n.TP\n0\ndone\n.TP\n1\nan action, check or test failed\n"
                  ".TP\n2\ncould not start: usage, settings or a compile error\n"
                  ".TP\n130\ninterrupted\n"
                  ".SH SEE ALSO\nThe manual, in share/doc/tarn where tarn is installed.\n");
    return buf_text(&out);
}
