#include "db/s3.h"

#include "base/fault.h"
#include "db/handles.h"
#include "os/fs.h"
#include "os/library.h"
#include "os/secret.h"
#include "store/aws.h"
#include "store/store.h"

/* Beside libduckdb, where a conda prefix keeps it; failing that, wherever DuckDB looks. */
static const char *find_httpfs(Arena *a) {
    const char *library = library_path(a, "duckdb_open");
    const char *folder = str_fmt(a, "%s/../duckdb/extensions/%s",
                                 path_folder(a, library ? library : ""), duckdb_library_version());
    FileInfos platforms = {0};
    Err ignored;
    if (library && fs_list(a, folder, &platforms, &ignored))
        EACH (platform, platforms) {
            const char *path = str_fmt(a, "%s/%s/httpfs.duckdb_extension", folder, platform->name);
            if (fs_exists(path)) return path;
        }
    return "httpfs";
}

static bool load_httpfs(Arena *a, duckdb_connection connection, Err *err) {
    FAULT("duckdb.load_httpfs", err);
    return connection_execute(connection, sql_fmt(a, "LOAD %L", find_httpfs(a)), err);
}

static bool is_wanted(const S3Access *access) {
    return access->need != S3_UNUSED || store_s3_in_use();
}

bool s3_comes_too_late(const S3Access *access) { return !access->was_wanted && is_wanted(access); }

bool s3_start(S3Access *access, duckdb_connection connection, Err *err) {
    Arena *a = arena_new();
    access->was_wanted = is_wanted(access);
    access->loaded = access->was_wanted && load_httpfs(a, connection, err);
    arena_free(a);
    return connection_execute(connection,
                              sql_trusted("SET allow_unsigned_extensions = false; "
                                          "SET allow_community_extensions = false"),
                              err);
}

/* For every bucket, or for one with a dot in its name. As part of the host, such a name would not
 * match the certificate, so it goes in the path. */
static Sql secret_statement(Arena *a, const AwsSettings *aws, const char *dotted) {
    SqlList parts = {0};
    PUSH(a, &parts, sql_fmt(a, "TYPE s3, REGION %L", aws->region));
    if (aws->key_id) PUSH(a, &parts, sql_fmt(a, "KEY_ID %L, SECRET %L", aws->key_id, aws->secret));
    if (aws->token) PUSH(a, &parts, sql_fmt(a, "SESSION_TOKEN %L", aws->token));
    const char *endpoint = aws->endpoint ? aws->endpoint : aws_origin(a, "s3", aws->region);
    PUSH(a, &parts,
         sql_fmt(a, "ENDPOINT %L, USE_SSL %S", strstr(endpoint, "://") + 3,
                 sql_trusted(str_starts(endpoint, "https") ? "true" : "false")));
    if (aws->endpoint || dotted) PUSH(a, &parts, sql_trusted("URL_STYLE 'path'"));
    if (dotted) PUSH(a, &parts, sql_fmt(a, "SCOPE %L", str_fmt(a, "s3://%s/", dotted)));
    return sql_fmt(a, "CREATE OR REPLACE SECRET %I (%S)",
                   dotted ? str_fmt(a, "tarn_s3_%s", dotted) : "tarn_s3", sql_join(a, parts, ", "));
}

static bool configure(Arena *a, duckdb_connection connection, const AwsSettings *aws, Err *err) {
    if (aws->ca_bundle)
        TRY(connection_execute(connection,
                               sql_fmt(a, "SET GLOBAL ca_cert_file = %L", aws->ca_bundle), err));
    return connection_execute(
        connection,
        sql_fmt(a,
                "SET GLOBAL http_retries = %D; SET GLOBAL http_retry_wait_ms = 50; "
                "SET GLOBAL http_retry_backoff = 2",
                (int64_t)aws->attempts - 1),
        err);
}

/* SQL was only expected to name S3, and may never do so. If it does, s3_explain has the reason. */
static bool do_without(S3Access *access, duckdb_connection connection, Err *err) {
    TRY(err->kind == ERR_USAGE && !store_s3_in_use());
    TRY(connection_execute(connection, sql_trusted("SET disabled_filesystems = 'S3FileSystem'"),
                           err));
    access->loaded = false;
    return true;
}

bool s3_explain(const char *message, Err *err) {
    static const char START[] = "File s3://", END[] = " requires the extension httpfs";
    const char *end = strstr(message, END);
    if (str_starts(message, START) && end) {
        Arena *a = arena_new();
        const char *url = str_slice(a, message, (size_t)(end - message)) + strlen("File ");
        err_set(err, ERR_ENGINE, "SQL cannot name \"%s\": this DuckDB has no httpfs extension",
                secret_redact(a, url));
        err_hint(err, "Read it with a source, and write it with an export or with -o. Those use "
                      "tarn's own client, as a lake on S3 does.");
        arena_free(a);
        return true;
    }
    const AwsSettings *aws;
    return strstr(message, "S3FileSystem has been disabled") && !aws_settings(&aws, err);
}

static bool give_settings(Arena *a, S3Access *access, duckdb_connection connection,
                          const AwsSettings *aws, Err *err) {
    StrList dotted = store_dotted_buckets(a);
    if (aws == access->authorized && dotted.len == access->dotted_buckets) return true;
    TRY(access->authorized || configure(a, connection, aws, err));
    SqlList secrets = {0};
    PUSH(a, &secrets, secret_statement(a, aws, NULL));
    EACH (bucket, dotted) PUSH(a, &secrets, secret_statement(a, aws, *bucket));
    /* DuckDB's own message could quote the statement. */
    if (!connection_execute(connection, sql_join(a, secrets, "; "), err))
        return fail(err, ERR_ENGINE, "DuckDB did not accept the S3 settings");
    access->authorized = aws;
    access->dotted_buckets = dotted.len;
    return true;
}

bool s3_authorize(S3Access *access, duckdb_connection connection, Err *err) {
    const AwsSettings *aws;
    if (!access->loaded) return true;
    bool is_named = access->need == S3_NAMED || store_s3_in_use();
    if (!(is_named ? aws_settings : aws_anonymous_settings)(&aws, err))
        return do_without(access, connection, err);
    Arena *a = arena_new();
    bool ok = give_settings(a, access, connection, aws, err);
    arena_free(a);
    return ok;
}
