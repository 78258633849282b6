/* The algorithm is Geoff Pike's. It has a recipe for each range of lengths, and its constants and
 * rotations have no meaning but that they mix well. */
#include "builtin/hash/fingerprint.h"

static const uint64_t K0 = 0xc3a5c85c97cb3127, K1 = 0xb492b66fbe98f273, K2 = 0x9ae16a3b2f90404f;

typedef struct {
    uint64_t low, high;
} Pair;

static inline uint64_t load(const char *at, size_t size) {
    uint64_t word = 0;
    memcpy(&word, at, size);
    return word;
}
static inline uint64_t word_at(const char *at) { return load(at, 8); }
static inline uint64_t rotate(uint64_t x, int bits) { return x >> bits | x << (64 - bits); }
static inline uint64_t fold(uint64_t x) { return x ^ x >> 47; }

static inline uint64_t merge(uint64_t x, uint64_t y, uint64_t factor) {
    return fold((y ^ fold((x ^ y) * factor)) * factor) * factor;
}

static uint64_t hash_up_to_16(const char *s, size_t len, uint64_t factor) {
    if (len == 0) return K2;
    if (len < 4) {
        uint64_t front = load(s, 1) | load(s + len / 2, 1) << 8;
        return fold(front * K2 ^ (len + load(s + len - 1, 1) * 4) * K0) * K2;
    }
    if (len < 8) return merge(len + load(s, 4) * 8, load(s + len - 4, 4), factor);
    uint64_t first = word_at(s) + K2, last = word_at(s + len - 8);
    return merge(rotate(last, 37) * factor + first, (rotate(first, 25) + last) * factor, factor);
}

/* Four words to two, of which `high` is fully mixed. */
static inline Pair mix_four(const uint64_t w[4], uint64_t salt, uint64_t factor) {
    uint64_t low = rotate(w[0] + w[1], 43) + rotate(w[2], 30) + w[3];
    return (Pair){low, merge(low, w[0] + rotate(w[1] + salt, 18) + w[2], factor)};
}

/* The first and last 16 bytes, and for more than 32 the 16 inside each of those. */
static uint64_t hash_up_to_64(const char *s, size_t len, uint64_t factor) {
    const char *end = s + len;
    uint64_t outer[] = {word_at(s) * (len <= 32 ? K1 : K2), word_at(s + 8),
                        word_at(end - 8) * factor, word_at(end - 16) * K2};
    Pair mixed = mix_four(outer, K2, factor);
    if (len <= 32) return mixed.high;
    uint64_t inner[] = {word_at(s + 16) * factor, word_at(s + 24),
                        (mixed.low + word_at(end - 32)) * factor,
                        (mixed.high + word_at(end - 24)) * factor};
    return mix_four(inner, outer[0], factor).high;
}

typedef struct {
    uint64_t x, y, z;
    Pair front, back; /* of the two halves of the last block */
} State;

static inline Pair mix_half_block(const char *s, uint64_t low, uint64_t high) {
    uint64_t start = low + word_at(s), sum = start + word_at(s + 8) + word_at(s + 16);
    uint64_t last = word_at(s + 24);
    return (Pair){sum + last, rotate(high + start + last, 21) + rotate(sum, 44) + start};
}

static inline State mix_block(State t, const char *s, uint64_t factor, uint64_t weight) {
    uint64_t x =
        rotate(t.x + t.y + t.front.low + word_at(s + 8), 37) * factor ^ t.back.high * weight;
    uint64_t y = rotate(t.y + t.front.high + word_at(s + 48), 42) * factor + t.front.low * weight +
                 word_at(s + 40);
    uint64_t z = rotate(t.z + t.back.low, 33) * factor;
    return (State){.x = z,
                   .y = y,
                   .z = x,
                   .front = mix_half_block(s, t.front.high * factor, x + t.back.low),
                   .back = mix_half_block(s + 32, z + t.back.high, y + word_at(s + 16))};
}

/* Blocks of 64 bytes. The last is the last 64, and so may overlap the one before. */
static uint64_t hash_long(const char *s, size_t len) {
    const uint64_t seed = 81;
    State t = {.x = seed * K2 + word_at(s), .y = seed * K1 + 113};
    t.z = fold(t.y * K2 + 113) * K2;
    for (size_t at = 0; at + 64 < len; at += 64) t = mix_block(t, s + at, K1, 1);
    uint64_t factor = K1 + (t.z & 0xff) * 2;
    t.back.low += (len - 1) % 64;
    t.front.low += t.back.low;
    t.back.low += t.front.low;
    t = mix_block(t, s + len - 64, factor, 9);
    return merge(merge(t.front.low, t.back.low, factor) + fold(t.y) * K0 + t.z,
                 merge(t.front.high, t.back.high, factor) + t.x, factor);
}

uint64_t farm_fingerprint(Bytes bytes) {
    uint64_t factor = K2 + bytes.len * 2;
    if (bytes.len <= 16) return hash_up_to_16(bytes.data, bytes.len, factor);
    if (bytes.len <= 64) return hash_up_to_64(bytes.data, bytes.len, factor);
    return hash_long(bytes.data, bytes.len);
}
