/* new_token.h: what `tarn token add` and `tarn share` have in common. */
#pragma once

#include "cli/command.h"
#include "web/grant.h"

extern const Option EXPIRY_OPTIONS[]; /* --expires */

/* When it ends, to the second. */
const char *expiry_text(Arena *a, const Grant *grant);
/* Stores a token for `grant` that ends as --expires says, and tells the user how to revoke it. */
MUST_USE bool new_token(const Args *args, const char *folder, Grant grant, const char **text,
                        Err *err);
