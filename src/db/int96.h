/* int96.h: conditions on the twelve bytes of a Parquet INT96 timestamp, given as a blob. They find
 * the values that DuckDB would change as it reads them. Both are false for a null. */
#pragma once

#include <duckdb.h>

/* It has nanoseconds. */
#define INT96_IS_FINE "tarn_int96_is_fine"
/* Its day has wrapped around, as Spark lets it for a year near 290,000. */
#define INT96_HAS_OVERFLOWED "tarn_int96_has_overflowed"

/* Once per instance. */
void int96_register(duckdb_connection connection);
