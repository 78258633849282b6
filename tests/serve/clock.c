/* The clock of schedule/clock.h, ahead of the real one by the microseconds in the file TARN_CLOCK.
 */
#include "schedule/clock.h"

#include "base/fs.h"
#include "base/os.h"

int64_t schedule_now(void) {
    const char *path = os_env("TARN_CLOCK");
    Arena *a = arena_new();
    Bytes text;
    Err err;
    int64_t ahead = 0;
    if (path && fs_read(a, path, &text, &err)) str_to_int(text.data, &ahead);
    arena_free(a);
    return os_now() + ahead;
}

double schedule_uptime(void) { return (double)schedule_now() / 1e6; }
