/* dictionary.h: numbers the distinct values of one column chunk, in order of first appearance.
 * One dictionary holds either 64-bit patterns or texts. */
#pragma once

#include "types/batch.h"

typedef struct {
    size_t count;
    Buf values; /* a uint64_t each, or texts as PLAIN has them: a 32-bit length and the bytes */
    Buf keys;   /* how each text is found and compared */
    Buf slots;
    unsigned shift;
} Dictionary;

Dictionary dictionary_new(Arena *a);
/* Keeps the memory. */
void dictionary_clear(Dictionary *d);

/* Give each value its index in `ids`. False if the dictionary filled up before the last of them. */
bool dictionary_add_numbers(Dictionary *d, const uint64_t *values, size_t count, uint16_t *ids);
bool dictionary_add_texts(Dictionary *d, const Text *values, size_t count, uint16_t *ids);

/* About how many of the values differ, found in a fraction of the time that numbering them takes.
 */
enum { MOST_ESTIMATED = 8192 };
size_t numbers_estimate_distinct(const uint64_t *values, size_t count);

Bytes dictionary_text(const Dictionary *d, uint16_t id);
