/* hash_avx2.h: for hash.c alone. */
#pragma once

#include "base/str.h"

/* Adds to an XXH3_state_t of xxhash.h's, or returns false if this processor or build cannot. */
bool hash_with_avx2(void *state, Bytes bytes);
