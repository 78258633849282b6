/* spark_engine.h: the engine on a Spark cluster, through Spark Connect. The cluster reads and
 * writes the lake's files itself. A session connects when it is first used, and leaves nothing in
 * the cluster's catalog. */
#pragma once

#include "base/yaml.h"
#include "engine/engine.h"

typedef struct {
    const Yaml *settings; /* the checked `spark` map, or NULL */
    Store *lake;          /* files on their way to or from the cluster wait under its _tarn/spark */
    Db *db;               /* reads footers */
    TaskCount *tasks;
} SparkOptions;

MUST_USE bool spark_session_open(Arena *a, SparkOptions options, Session **out, Err *err);
/* Replaces `shape->select`, which is DuckDB's SQL over files, by Spark's for the same rows. A
 * Parquet file that the cluster can see is read where it is; all else is put in the lake until the
 * session ends. */
MUST_USE bool spark_session_import(Session *session, Arena *a, Shape *shape, Err *err);
