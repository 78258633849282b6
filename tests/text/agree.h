/* agree.h: what must hold for any input. Each check aborts, saying why, if it does not. */
#pragma once

#include "base/str.h"

/* The portable tokeniser, the AVX2 one and the byte-by-byte rules find the same fields. */
void tokenisers_agree(Bytes text);
/* Reading in one block and in many small ones gives the same rows, or fails too. */
void block_sizes_agree(Bytes text, unsigned choices);
