#include "schedule/clock.h"

#include "base/os.h"

__attribute__((weak)) int64_t schedule_now(void) { return os_now(); }
