/* The tests link their own definitions, so the linker leaves this file out. */
#include "serve/clock.h"

#include "os/os.h"

int64_t schedule_now(void) { return os_now(); }

double schedule_uptime(void) { return os_seconds_since_boot(); }
