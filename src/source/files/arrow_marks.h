/* arrow_marks.h: columns that Parquet stores as plain integers, and that only the Arrow schema in
 * the file's metadata shows to be durations or pandas' periods. */
#pragma once

#include "db/db.h"

typedef struct {
    const char *what;      /* "durations" or "periods"; NULL for any other column */
    bool is_nested;        /* they are somewhere inside it */
    int digits;            /* of a duration: it counts seconds times ten to this power */
    const char *frequency; /* of a period, as pandas names it */
} ArrowMark;
typedef LIST(ArrowMark) ArrowMarks;

/* One per top-level column, from the value of the key ARROW:schema; none if that is malformed. */
ArrowMarks arrow_marks(Arena *a, Bytes base64);
ArrowMarks arrow_marks_copy(Arena *a, ArrowMarks marks);
/* What the integer `count` stands for, and in `*type` its type; NULL text if tarn cannot say. */
Sql arrow_marked_value(Arena *a, const ArrowMark *mark, Sql count, const Type **type);
