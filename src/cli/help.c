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

const char *help_program(Arena *a) {
    static const char *const titles[] = {[GROUP_BUILD] = "Build a project",
                                         [GROUP_DATA] = "Read and convert data",
                                         [GROUP_SERVE] = "Keep it running",
                                         [GROUP_LAKE] = "Look after the lake"};
    Buf out = {.arena = a};
    buf_str(&out, "tarn takes raw files to checked tables.\n\nUsage: tarn [-C DIR] COMMAND\n");
    for (CommandGroup group = 0; group < COUNT(titles); group++) {
        const char *title = titles[group];
        for (const Command *const *c = COMMANDS; *c; c++) {
            if ((*c)->group != group) continue;
            if (title) buf_fmt(&out, "\n%s:\n", title);
            title = NULL;
            buf_fmt(&out, "  %-11s %s\n", (*c)->name, (*c)->summary);
        }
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
