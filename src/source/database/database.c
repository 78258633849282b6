#include "source/database/database.h"

#include "os/fs.h"

bool database_fail_address(Err *err) {
    err_set(err, ERR_INPUT, "the database's address is malformed");
    err_hint(
        err,
        "Write it as KIND://USER:PASSWORD@HOST:PORT/DATABASE, with punctuation in a password as %%XX.");
    return false;
}

/* Otherwise a part of the password would be taken for a host, which messages name. */
static bool has_clear_login(const char *url) {
    const char *start = strstr(url, "://") + strlen("://"), *after = start + strcspn(start, "/?#");
    const char *first = strchr(start, '@'),
               *stray = first && first < after ? strchr(first + 1, '@') : first;
    const char *query = strchr(after, '?');
    return !stray || (query && query < stray && memchr(query, '=', (size_t)(stray - query)));
}

bool database_open(Arena *a, const char *url, const char *folder, bool writes, Database **out,
                   Err *err) {
    DatabaseKind kind = database_kind(url);
    if (kind == DATABASE_SQLITE) {
        const char *path = url + strlen("sqlite:");
        if (str_starts(path, "//")) path += strlen("//");
        TRY(sqlite_open(a, path_join(a, folder, path_with_slashes(a, path)), out, err));
    } else {
        TRY(has_clear_login(url) || database_fail_address(err));
        TRY((kind == DATABASE_POSTGRES ? postgres_open : maria_open)(a, url, out, err));
    }
    const DatabaseOps *ops = (*out)->ops;
    for (const char *const *sql = writes ? ops->start_writing : ops->start_reading; *sql; sql++)
        TRY(ops->run(*out, a, *sql, NULL, err));
    return true;
}

const char *database_name(const Database *db, Arena *a, const char *name) {
    const char quote[] = {db->ops->quote, 0}, twice[] = {*quote, *quote, 0};
    return str_fmt(a, "%s%s%s", quote, str_replace(a, name, quote, twice), quote);
}

StrList database_name_parts(Arena *a, const char *table) {
    StrList parts = {0};
    Buf part = {.arena = a};
    bool in_quotes = false;
    for (const char *at = table; *at; at++) {
        if (*at == '"' && !(in_quotes && at[1] == '"')) {
            in_quotes = !in_quotes;
        } else if (*at == '.' && !in_quotes) {
            PUSH(a, &parts, buf_text(&part));
            part = (Buf){a};
        } else {
            at += *at == '"';
            buf_char(&part, *at);
        }
    }
    PUSH(a, &parts, buf_text(&part));
    return parts;
}

const char *database_table(const Database *db, Arena *a, StrList name_parts) {
    StrList quoted = {0};
    EACH (part, name_parts) PUSH(a, &quoted, database_name(db, a, *part));
    return strs_join(a, quoted, ".");
}
