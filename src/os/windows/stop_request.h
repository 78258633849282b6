/* stop_request.h: how tarn asks a child that is tarn too to stop. Windows has no SIGTERM, and its
 * Ctrl-Break needs a console, which a service lacks. So the parent makes an event before the child
 * runs, and sets it. A child that finds the event also takes its parent's end as the request. */
#pragma once

#include "base/str.h"

#include <uv.h>

static inline const char *stop_request_name(Arena *a, DWORD process) {
    return str_fmt(a, "Local\\tarn-stop-%lu", process);
}
