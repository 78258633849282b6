/* completion.h: scripts that complete commands and options, from the tables that the parser uses.
 */
#pragma once

#include "base/str.h"

const char *completion_bash(Arena *a);
const char *completion_zsh(Arena *a);
const char *completion_powershell(Arena *a);
