#include "base/fault.h"

__attribute__((weak)) bool fault_hit(const char *name, Err *err) {
    (void)name;
    (void)err;
    return true;
}
