/* chunk.h: the values of one leaf, gathered for one row group.
 * They are looked up in a dictionary as they arrive, while they are in the cache, so most take two
 * bytes here. Numbers are held as 64 bits whatever their type, and wide decimals as texts. */
#pragma once

#include "format/parquet/coded.h"
#include "format/parquet/dictionary.h"
#include "format/parquet/layout.h"

typedef struct {
    const Leaf *leaf;
    size_t levels, values; /* entries, and those of them that are not null */
    Buf definitions;       /* a byte per entry; empty while no entry is null */
    Buf repetitions;       /* a byte per entry, inside a list or map */
    Dictionary dictionary;
    Buf ids; /* a uint16_t each, for the values of the first `coded_levels` entries */
    size_t coded_levels;
    Buf plain; /* the values after those, in the form of the dictionary's. Only texts have both. */
    /* The first numbers were varied, so they wait in `plain` until there are enough to judge by. */
    bool is_on_trial;
    bool is_halved; /* meanwhile they take 32 bits each, for as long as all fit */
    /* If not 0, an earlier row group had this many values, nearly all distinct. The dictionary is
     * then tried on only the first few. */
    size_t distinct_among;
    /* A uint16_t for each value of the last coded column's dictionary: its index in this one. */
    Buf recoding;
    uint64_t recoded_serial;
} Chunk;

/* Working memory for appending, for one thread at a time. */
typedef struct {
    uint32_t rows[PIECE_ROWS], unmet[PIECE_ROWS];
    uint16_t unmet_ids[PIECE_ROWS];
    uint8_t definitions[PIECE_ROWS];
    uint64_t numbers[PIECE_ROWS];
    Text texts[PIECE_ROWS];
    char decimals[PIECE_ROWS][sizeof(Int128)];
} ChunkScratch;

Chunk chunk_new(Arena *a, const Leaf *leaf);
/* Keeps the memory, and what was learnt of the values. */
void chunk_clear(Chunk *c);
size_t chunk_bytes_used(const Chunk *c);
size_t chunk_bytes_held(const Chunk *c);

/* Adds up to PIECE_ROWS rows of a top-level column, which may be coded. */
void chunk_add_flat(Chunk *c, const Column *column, Pick pick, ChunkScratch *scratch);
/* Adds whole rows as `count` entries, of which those that are not null have the values picked. */
void chunk_add_nested(Chunk *c, const uint8_t *definitions, const uint8_t *repetitions,
                      size_t count, const Column *column, Pick pick, ChunkScratch *scratch);

static inline size_t chunk_coded_values(const Chunk *c) { return c->ids.len / sizeof(uint16_t); }
/* Moves its halved numbers to `to`, an empty Buf, which becomes its `plain`. Returns the old one.
 */
Buf chunk_unhalve(Chunk *c, Buf to);
/* For a chunk on trial: about how many of its numbers differ, and the coding of them. */
size_t chunk_estimate_distinct(const Chunk *c);
void chunk_take_dictionary(Chunk *c);
/* Moves the coded values to `plain`, which must be empty. Texts stay if that would take more room.
 */
void chunk_drop_dictionary(Chunk *c);
