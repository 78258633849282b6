#include "os/search.h"

#include <stdint.h>
#include <string.h>

/* Karp and Rabin's method: bytes are compared only where the hash of a sliding window agrees. */
const char *mem_find(const void *text, size_t len, const void *part, size_t part_len) {
    const uint64_t base = UINT64_C(0x100000001b3);
    const unsigned char *bytes = text, *wanted = part;
    if (part_len > len) return NULL;
    if (part_len == 1) return memchr(text, *wanted, len);
    uint64_t wanted_hash = 0, hash = 0, weight = 1;
    for (size_t i = 0; i < part_len; i++, weight *= base) {
        wanted_hash = wanted_hash * base + wanted[i];
        hash = hash * base + bytes[i];
    }
    for (size_t at = 0;; at++) {
        if (hash == wanted_hash && memcmp(bytes + at, part, part_len) == 0)
            return (const char *)bytes + at;
        if (at + part_len == len) return NULL;
        hash = hash * base + bytes[at + part_len] - weight * bytes[at];
    }
}
