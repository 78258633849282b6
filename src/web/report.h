/* report.h: a dashboard as one page that needs no server and fetches nothing. */
#pragma once

#include "web/tiles.h"

typedef struct {
    Bytes html;
    LIST(Err) failures; /* of tiles, each of which shows its error in the page */
} Report;

/* `values` is as for tile_rows. Fails only if stopped, or if a value does not suit its filter. */
MUST_USE bool report_make(Arena *a, Lake *lake, const Dashboard *d, const json_t *values,
                          Report *out, Err *err);
