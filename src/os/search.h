/* search.h: finding bytes among bytes, in time that grows with their sum. */
#pragma once

#include <stddef.h>

/* Where `part` first occurs, or NULL. An empty one occurs at the start. */
const char *mem_find(const void *text, size_t len, const void *part, size_t part_len);
