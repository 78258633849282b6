/* tally.h: a multiset of 64-bit hashes that SQL adds to and takes from, on all of DuckDB's threads.
 * It finds the rows that two tables do not share faster than a GROUP BY or a join does,
 * since it holds nothing but the hashes, and a row is decided as soon as it is read. */
#pragma once

#include "db/db.h"

typedef struct Tally Tally;

enum { TALLY_BYTES_PER_HASH = 24 };

/* Has room for `most` different hashes. Its SQL may be run only while `a` lasts. */
Tally *tally_new(Arena *a, Conn *conn, int64_t most);
/* Call before each statement that adds. */
void tally_clear(Tally *t);
/* Conditions over a UBIGINT. The first adds it, and is true if it is new. The second takes it out
 * once, and is false if none was left. The third only looks. No two can be in one statement. */
Sql tally_put(Arena *a, const Tally *t, Sql hash);
Sql tally_take(Arena *a, const Tally *t, Sql hash);
Sql tally_has(Arena *a, const Tally *t, Sql hash);
/* After a statement that has taken most of them out: makes the next one quicker. */
void tally_shrink(Tally *t);
/* How many it holds. */
int64_t tally_size(const Tally *t);
