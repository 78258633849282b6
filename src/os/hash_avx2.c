/* The library's own builds leave out AVX2, with which it hashes twice as fast. */
#include "os/hash_avx2.h"

#if defined(__x86_64__) && !defined(__clang__) && !defined(_WIN32)
#pragma GCC push_options
#pragma GCC target("avx2")
#define XXH_INLINE_ALL
#include <xxhash.h>

static void update(void *state, Bytes bytes) { XXH3_128bits_update(state, bytes.data, bytes.len); }
#pragma GCC pop_options

bool hash_with_avx2(void *state, Bytes bytes) {
    TRY(__builtin_cpu_supports("avx2"));
    update(state, bytes);
    return true;
}
#else
bool hash_with_avx2(void *state, Bytes bytes) {
    (void)state, (void)bytes;
    return false;
}
#endif
