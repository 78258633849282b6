/* parcel.h: rows of the lake as one Parquet file for a load job. Each column arrives with the type
 * that tarn's own GoogleSQL reads it as. A type or a value that would not is refused by name. */
#pragma once

#include "db/db.h"
#include "store/relation.h"

/* The columns as the API describes a table's. */
MUST_USE bool parcel_fields(Arena *a, Schema columns, json_t **out, Err *err);
/* Of `columns`, which parcel_fields has accepted. The file lasts as long as `a`. */
MUST_USE bool parcel_write(Arena *a, Db *db, const Relation *rows, Schema columns,
                           const char **path, Err *err);
