#include "base/fault.h"

/* The tests link their own definition, so the linker leaves this file out. */
bool fault_hit(const char *name, Err *err) {
    (void)name;
    (void)err;
    return true;
}
