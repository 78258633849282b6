/* words.h: text eight bytes at a time. The caller sees to it that so many can be read. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error words are read first byte lowest
#endif

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

static inline uint64_t load_word(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Keeps the first `count` bytes of a word. It may be from -16 to 16. */
static inline uint64_t first_bytes_mask(ptrdiff_t count) {
    static const uint64_t masks[5] = {UINT64_MAX, UINT64_MAX};
    return load_word((const char *)masks + 16 - count);
}

/* The top bit of each byte that is over nine. */
static inline uint64_t over_nine(uint64_t bytes) {
    return ((bytes + EACH_BYTE(0x76)) | bytes) & EACH_BYTE(0x80);
}

/* How many of the word's first bytes are digits. */
static inline unsigned leading_digits(uint64_t word) {
    uint64_t others = over_nine(word ^ EACH_BYTE('0'));
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}
