#include "os/search.h"

#include <string.h>

const char *mem_find(const void *text, size_t len, const void *part, size_t part_len) {
    return memmem(text, len, part, part_len);
}
