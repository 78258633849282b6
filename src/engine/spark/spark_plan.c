/* Plans, as encoded spark.connect.Relation messages. */
#include "engine/spark/spark_session.h"

const char *spark_url(Arena *a, const char *url) {
    return str_starts(url, "s3://") ? str_fmt(a, "s3a%s", url + strlen("s3"))
                                    : str_fmt(a, "file:%s%s", *url == '/' ? "" : "/", url);
}

Plan plan_sql(Arena *a, Sql sql) {
    sql = spark_with_view_names(a, sql);
    return (Plan){PB(a, PB_MESSAGE(a, RELATION_SQL, pb_string(SQL_QUERY, sql.text))), sql};
}

/* These hold whether or not the server lets a session choose. */
static const char *const READ_OPTIONS[][2] = {
    /* Paths are taken neither as patterns nor as partition values. */
    {"__globPaths__", "false"},          {"recursiveFileLookup", "true"},
    {"ignoreCorruptFiles", "false"},     {"ignoreMissingFiles", "false"},
    {"datetimeRebaseMode", "CORRECTED"}, {"int96RebaseMode", "CORRECTED"},
};

Plan plan_read(Arena *a, const char *format, const char *schema, StrList urls) {
    Buf source = {.arena = a};
    pb_add(&source, pb_string(DATA_SOURCE_FORMAT, format));
    pb_add(&source, pb_string(DATA_SOURCE_SCHEMA, schema));
    for (size_t i = 0; i < COUNT(READ_OPTIONS); i++)
        pb_add(&source, pb_pair(a, DATA_SOURCE_OPTIONS, READ_OPTIONS[i][0], READ_OPTIONS[i][1]));
    EACH (url, urls) pb_add(&source, pb_string(DATA_SOURCE_PATHS, spark_url(a, *url)));
    return (Plan){
        PB(a, PB_MESSAGE(a, RELATION_READ, pb_bytes(READ_DATA_SOURCE, buf_bytes(&source))))};
}

/* A field of this number for each. */
static PbField expressions(Arena *a, int number, SqlList values) {
    Buf fields = {.arena = a};
    EACH (value, values) {
        PbField text =
            PB_MESSAGE(a, EXPRESSION_STRING, pb_string(EXPRESSION_STRING_TEXT, value->text));
        pb_add(&fields, PB_MESSAGE(a, number, text));
    }
    return pb_encoded(buf_bytes(&fields));
}

Plan plan_filter(Arena *a, Plan input, Sql condition) {
    PbField filter = PB_MESSAGE(a, RELATION_FILTER, pb_bytes(FILTER_INPUT, input.bytes),
                                expressions(a, FILTER_CONDITION, (SqlList){&condition, 1}));
    return (Plan){PB(a, filter), input.sql};
}

Plan plan_project(Arena *a, Plan input, SqlList values) {
    PbField project = PB_MESSAGE(a, RELATION_PROJECT, pb_bytes(PROJECT_INPUT, input.bytes),
                                 expressions(a, PROJECT_EXPRESSIONS, values));
    return (Plan){PB(a, project), input.sql};
}

Plan plan_observe(SparkSession *s, Arena *a, Plan input, SqlList aggregates) {
    int id = ++s->serial;
    PbField common = PB_MESSAGE(a, RELATION_COMMON, pb_int(COMMON_PLAN_ID, (uint64_t)id));
    PbField collect =
        PB_MESSAGE(a, RELATION_COLLECT_METRICS, pb_bytes(COLLECT_METRICS_INPUT, input.bytes),
                   pb_string(COLLECT_METRICS_NAME, str_fmt(a, "tarn%d", id)),
                   expressions(a, COLLECT_METRICS_METRICS, aggregates));
    return (Plan){PB(a, common, collect), input.sql};
}
