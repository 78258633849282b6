/* A session's settings. A hosted server may allow only a few, as Databricks' serverless does, and
 * will not even say what the others are. Each row says what tarn does then. */
#include "engine/spark/spark_session.h"

#include "os/search.h"
#include "types/sql_lex.h"

typedef enum {
    PREFERRED, /* the user may change it, and tarn can do without */
    /* The rest are fixed, since another value could change or lose data silently. */
    NEEDED,          /* tarn cannot do without */
    SPARKS_DEFAULT,  /* a server that hides it is taken to have left it alone */
    READ_OPTION,     /* every read asks for the same; see spark_plan.c */
    SHOWN_IN_FOOTER, /* a file that was written otherwise is refused; see spark_footer.c */
    SUBSTITUTION,    /* SQL that it could change is refused */
} Need;

typedef struct {
    const char *key, *value;
    Need need;
} Setting;

static const Setting SETTINGS[] = {
    {"spark.sql.ansi.enabled", "true", NEEDED},
    {"spark.sql.session.timeZone", "UTC", NEEDED},
    {"spark.sql.caseSensitive", "false", SPARKS_DEFAULT},
    {"spark.sql.variable.substitute", "false", SUBSTITUTION},
    {"spark.sql.parser.escapedStringLiterals", "false", SPARKS_DEFAULT},
    {"spark.sql.parser.quotedRegexColumnNames", "false", SPARKS_DEFAULT},
    {"spark.sql.files.ignoreCorruptFiles", "false", READ_OPTION},
    {"spark.sql.files.ignoreMissingFiles", "false", READ_OPTION},
    {"spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS", SHOWN_IN_FOOTER},
    {"spark.sql.parquet.writeLegacyFormat", "false", SPARKS_DEFAULT},
    {"spark.sql.parquet.datetimeRebaseModeInRead", "CORRECTED", READ_OPTION},
    {"spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED", SHOWN_IN_FOOTER},
    {"spark.sql.parquet.int96RebaseModeInRead", "CORRECTED", READ_OPTION},
    {"spark.sql.legacy.parquet.nanosAsLong", "true"},
    {"spark.sql.legacy.javaCharsets", "true"},
    {"spark.sql.timestampType", "TIMESTAMP_NTZ"},
    {"spark.sql.sources.parallelPartitionDiscovery.threshold", "100000"},
    {"spark.sql.adaptive.advisoryPartitionSizeInBytes", "128MB"},
    {"spark.sql.adaptive.coalescePartitions.minPartitionSize", "16MB"},
};

static bool refuse_change(const Setting *setting, Err *err) {
    return fail(err, ERR_INPUT, "cannot change Spark's setting \"%s\", which tarn needs to be %s",
                setting->key, setting->value);
}

bool spark_check_set(Arena *a, Sql statement, Err *err) {
    Tokens tokens = sql_lex(a, DIALECT_SPARK, statement);
    if (!token_is(tokens, 0, "set")) return true;
    Buf key = {.arena = a};
    for (size_t i = 1; i < tokens.len && !token_is(tokens, i, "="); i++)
        buf_str(&key, tokens.items[i].text);
    bool sets_zone = token_is(tokens, 1, "time") && token_is(tokens, 2, "zone");
    const char *named = sets_zone ? "spark.sql.session.timeZone" : buf_text(&key);
    for (size_t i = 0; i < COUNT(SETTINGS); i++)
        if (SETTINGS[i].need != PREFERRED && str_eq(SETTINGS[i].key, named))
            return refuse_change(&SETTINGS[i], err);
    return true;
}

bool spark_check_conf(const Yaml *settings, Err *err) {
    for (size_t i = 0; i < COUNT(SETTINGS); i++) {
        const Yaml *own = yaml_get(yaml_get(settings, "conf"), SETTINGS[i].key);
        if (own && SETTINGS[i].need != PREFERRED && !str_eq_nocase(own->text, SETTINGS[i].value))
            return refuse_change(&SETTINGS[i], err) || err_at(err, own->file, own->line);
    }
    return true;
}

bool spark_check_plan(const SparkSession *s, Bytes plan, Err *err) {
    if (!s->may_substitute || !mem_find(plan.data, plan.len, "${", 2)) return true;
    err_set(err, ERR_INPUT,
            "the SQL or a name in it holds \"${\", which this server would replace");
    err_hint(
        err,
        "It does not let tarn turn off spark.sql.variable.substitute. In a string, write '$' || '{'.");
    return false;
}

static bool configure(SparkSession *s, Arena *a, PbField operation, Bytes *reply, Err *err) {
    Bytes request = PB(a, PB_MESSAGE(a, CONFIG_OPERATION, operation),
                       pb_string(CONFIG_SERVER_SESSION_ID, s->server_id));
    return spark_ask(s, a, "Config", request, (Sql){0}, reply, err);
}

/* Later pairs win. */
static bool set(SparkSession *s, Arena *a, Bytes pairs, Err *err) {
    Bytes reply;
    return configure(s, a, pb_bytes(CONFIG_OPERATION_SET, pairs), &reply, err);
}

/* `*out` is NULL if the server does not say. */
static bool get(SparkSession *s, Arena *a, const char *key, const char **out, Err *err) {
    Bytes reply;
    *out = NULL;
    if (!configure(s, a, PB_MESSAGE(a, CONFIG_OPERATION_GET, pb_string(CONFIG_GET_KEYS, key)),
                   &reply, err))
        return err->kind == ERR_ENGINE;
    Bytes pair = pb_get(reply, CONFIGURED_PAIRS).bytes;
    if (pb_get(pair, PAIR_VALUE).number) *out = pb_text(a, pair, PAIR_VALUE);
    return true;
}

static PbField pair_of(Arena *a, const Setting *setting) {
    return pb_pair(a, CONFIG_SET_PAIRS, setting->key, setting->value);
}

static bool set_or_do_without(SparkSession *s, Arena *a, const Setting *setting, Err *err) {
    if (set(s, a, PB(a, pair_of(a, setting)), err)) return true;
    TRY(err->kind == ERR_ENGINE);
    if (setting->need != NEEDED && setting->need != SPARKS_DEFAULT && setting->need != SUBSTITUTION)
        return true;
    const char *value;
    TRY(get(s, a, setting->key, &value, err));
    if (value ? str_eq_nocase(value, setting->value) : setting->need == SPARKS_DEFAULT) return true;
    if (setting->need == SUBSTITUTION) return s->may_substitute = true;
    return fail(err, ERR_INPUT, "the server does not let tarn set \"%s\", which has to be %s",
                setting->key, setting->value);
}

static Bytes users_pairs(Arena *a, const Yaml *settings) {
    static const char *const by_name[][2] = {
        {"shufflePartitions", "spark.sql.shuffle.partitions"},
        {"maxPartitionBytes", "spark.sql.files.maxPartitionBytes"},
    };
    const Yaml *conf = yaml_get(settings, "conf");
    Buf pairs = {.arena = a};
    if (conf)
        EACH (own, conf->children)
            pb_add(&pairs, pb_pair(a, CONFIG_SET_PAIRS, own->key, own->text));
    for (size_t i = 0; i < COUNT(by_name); i++) {
        const char *value = yaml_text(settings, by_name[i][0], NULL);
        if (value) pb_add(&pairs, pb_pair(a, CONFIG_SET_PAIRS, by_name[i][1], value));
    }
    return buf_bytes(&pairs);
}

bool spark_configure(SparkSession *s, Arena *a, Err *err) {
    const Yaml *settings = s->options.settings;
    Bytes users = users_pairs(a, settings);
    Buf all = {.arena = a};
    for (size_t i = 0; i < COUNT(SETTINGS); i++) pb_add(&all, pair_of(a, &SETTINGS[i]));
    pb_add(&all, pb_encoded(users));
    if (set(s, a, buf_bytes(&all), err)) return true;
    TRY(err->kind == ERR_ENGINE);
    for (size_t i = 0; i < COUNT(SETTINGS); i++) TRY(set_or_do_without(s, a, &SETTINGS[i], err));
    if (!users.len || set(s, a, users, err)) return true;
    TRY(err->kind == ERR_ENGINE);
    err_context(err, "Spark's settings");
    return err_at(err, settings->file, settings->line);
}
