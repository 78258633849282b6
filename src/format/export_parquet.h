/* export_parquet.h: the rows of queries to a Parquet file, in order, encoded on the spare cores. */
#pragma once

#include "db/db.h"
#include "format/parquet/file_writer.h"

typedef struct {
    FileWriter *writer; /* which has no block yet, and is left to be finished */
    /* Told of rows as they are fetched. Any thread calls it, one at a time. */
    void (*count)(void *context, size_t rows);
    void *context;
} ParquetOutput;

/* The shapes have the same columns. */
MUST_USE bool export_parquet_rows(Conn *conn, const Shape *shapes, size_t count,
                                  const ParquetOutput *output, Err *err);
