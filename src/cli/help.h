/* help.h: help text, from the same tables that the parser uses. */
#pragma once

#include "cli/command.h"

typedef LIST(Option) OptionList;

/* With included tables spelt out, and --help. */
OptionList command_options(Arena *a, const Command *command);
const char *help_program(Arena *a);
const char *help_command(Arena *a, const Command *command);
