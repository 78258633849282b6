/* help.h: help text and the man page, from the same tables that the parser uses. */
#pragma once

#include "cli/command.h"

typedef LIST(Option) OptionList;
typedef LIST(const Command *) CommandList;

/* All but the internal ones, in the order of their groups. */
CommandList listed_commands(Arena *a);
/* With included tables spelt out, and --help. */
OptionList command_options(Arena *a, const Command *command);
const char *help_program(Arena *a);
const char *help_command(Arena *a, const Command *command);
const char *help_man_page(Arena *a);
