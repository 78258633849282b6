/* request.h: libuv's file requests as plain calls, for the files of os/. */
#pragma once

#include "base/arena.h" /* before the system has its own MIN and MAX */

#include <uv.h>

/* Runs one request, in the caller's `uv_fs_t request`, to its end, and gives its result. */
#define CALL(function, ...) finish(function(NULL, &request, __VA_ARGS__, NULL), &request)

static inline int finish(int result, uv_fs_t *request) {
    uv_fs_req_cleanup(request);
    return result;
}
