/* err_json.h: an error as {message, detail, hint, file, line}. */
#pragma once

#include "base/json.h"

/* A new reference. */
static inline json_t *error_to_json(const Err *err) {
    return json_pack("{so so so so sI}", "message", json_from_text(err->msg), "detail",
                     json_from_text(err->detail), "hint", json_from_text(err->hint), "file",
                     json_from_text(err->file), "line", (json_int_t)err->line);
}
