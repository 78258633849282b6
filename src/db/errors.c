/* From DuckDB's errors to tarn's. The instance reports them as JSON, with the place of the fault as
 * an offset, so the excerpt is made here: from the user's text, after its secrets are taken out. */
#include "db/errors.h"

#include "db/advice.h"
#include "db/excerpt.h"
#include "db/handles.h"
#include "db/mend.h"
#include "db/s3.h"
#include "os/os.h"
#include "os/secret.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum { EXCERPT_REACH = 60 }; /* characters on each side of the fault */

typedef struct {
    const char *type, *text;
    int64_t offset; /* in the statement that DuckDB was given, or -1 */
} Report;

/* "TYPE Error: TEXT", JSON, or the first around the second. */
static Report read_report(Arena *a, const char *message) {
    Report report = {"", message, -1};
    const char *label = strstr(message, " Error: ");
    if (*message != '{' && label && label - message < 32) {
        report.type = str_slice(a, message, (size_t)(label - message));
        report.text = label + strlen(" Error: ");
    }
    /* The text may quote a value that is not UTF-8. */
    const char *valid = json_string_value(json_keep(a, json_from_text(report.text)));
    json_t *json = json_keep(a, json_loads(valid, JSON_DISABLE_EOF_CHECK, NULL));
    if (json_get_text(json, "exception_type") && json_get_text(json, "exception_message")) {
        report.type = json_get_text(json, "exception_type");
        report.text = json_get_text(json, "exception_message");
        const char *position = json_get_text(json, "position");
        if (!position || !str_to_int(position, &report.offset)) report.offset = -1;
    }
    /* DuckDB's own excerpt, as for SQL that has turned errors_as_json off, may cut a secret. */
    const char *excerpt = strstr(report.text, "\n\nLINE ");
    if (excerpt) report.text = str_slice(a, report.text, (size_t)(excerpt - report.text));
    return report;
}

static bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/* `before` and `after` are the statement on each side of the fault. */
static void quote_line(const char *before, const char *after, Err *err) {
    const char *start = strchr(before, 0), *end = after;
    int left = 0;
    for (; start > before && !strchr("\r\n", start[-1]) && left < EXCERPT_REACH; left++)
        while (--start > before && is_continuation(*start)) continue;
    for (int right = 0; !strchr("\r\n", *end) && right < EXCERPT_REACH; right++)
        while (is_continuation(*++end)) continue;
    const char *cut = start > before && !strchr("\r\n", start[-1]) ? "..." : "";
    snprintf(err->excerpt.text, sizeof err->excerpt.text, "%s%s%.*s%s", cut, start,
             (int)(end - after), after, strchr("\r\n", *end) ? "" : "...");
    /* So that each character takes one column, and the caret is under the fault. */
    for (char *tab = err->excerpt.text; (tab = strchr(tab, '\t'));) *tab = ' ';
    err->excerpt.caret = left + (int)strlen(cut);
    err->excerpt.shown_at = (int)strlen(err->detail);
    err_label_excerpt(err, "LINE %" PRId64 ":", err->line);
}

/* Whether a secret is all in the first word, so that DuckDB would quote it whole. */
static bool starts_with_whole_secret(Arena *a, const char *text) {
    size_t len = 0;
    while (isalnum((unsigned char)text[len]) || text[len] == '_') len++;
    return secret_names_in(a, str_slice(a, text, len)).len;
}

void excerpt_at(Arena *a, Sql sql, size_t offset, Err *err) {
    while (offset && is_continuation(sql.text[offset])) offset--;
    const char *secret = secret_at(sql.text, &offset);
    if (secret && !starts_with_whole_secret(a, sql.text + offset)) {
        err_set(err, err->kind, "the SQL is not valid where it has the value of %s", secret);
        err_hint(
            err,
            "The value goes into the SQL as it is. Put it between quotes, and double any quote in it.");
    }
    const char *before = str_slice(a, sql.text, offset);
    err->line = 1;
    for (const char *at = before; *at; at++)
        err->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    quote_line(secret_redact(a, before), secret_redact(a, sql.text + offset), err);
}

/* DuckDB has a field for the name only where the table's schema exists. */
static void find_missing_table(Arena *a, const char *text, Err *err) {
    static const char OPENING[] = "Table with name ";
    const char *end = strstr(text, " does not exist");
    if (!str_starts(text, OPENING) || !end || end < text + strlen(OPENING)) return;
    text += strlen(OPENING);
    err->cause = CAUSE_NO_TABLE;
    snprintf(err->subject, sizeof err->subject, "%s",
             str_replace(a, str_slice(a, text, (size_t)(end - text)), "\"", ""));
}

static void explain(Arena *a, Sql sql, Report report, Err *err) {
    if (s3_explain(report.text, err)) return;
    if (strstr(report.text, "smaller than number of external threads")) {
        err_set(err, ERR_ENGINE, "SQL cannot lower the number of threads, which all queries share");
        err_hint(err, "Give the command --threads instead.");
        return;
    }
    /* tarn has not asked for this. A thread that fails interrupts the others, and in DuckDB 1.5 the
     * one that fetches the rows may report that instead of the failure. */
    if (str_eq(report.type, "INTERRUPT")) {
        err_set(err, ERR_ENGINE, "the query failed, and DuckDB lost the reason");
        err_hint(err, "Run it again to see why. With --threads 1 the reason is never lost.");
        return;
    }
    if (sql.text) secret_lend(sql.text);
    const char *text = secret_redact_pieces(a, report.text);
    int first_line = (int)strcspn(text, "\n");
    err_set(err, str_eq(report.type, "IO") ? ERR_IO : ERR_ENGINE, "%.*s", first_line, text);
    if (err->msg[0] >= 'A' && err->msg[0] <= 'Z' && err->msg[1] >= 'a') err->msg[0] += 'a' - 'A';
    if (str_eq(report.type, "Out of Memory")) {
        err->cause = CAUSE_NO_MEMORY;
        err_hint(err, "Give it more with --memory, or use fewer --threads.");
        return;
    }
    snprintf(err->subject, sizeof err->subject, "%s", report.type);
    if (str_eq(report.type, "Catalog")) find_missing_table(a, report.text, err);
    if (str_starts(text, "Current transaction is aborted")) err->cause = CAUSE_ABORTED;
    if (str_starts(text, "Unique file handle conflict")) err->cause = CAUSE_FILE_HELD;
    const char *advice = advice_for(a, text);
    if (advice) err_hint(err, "%s", advice);
    err_detail(err, "%s", str_trim(a, text + first_line));
    if (!sql.text || report.offset < 0) return;
    size_t offset = mend_original_offset(a, sql, (size_t)report.offset);
    if (offset < strlen(sql.text)) excerpt_at(a, sql, offset, err);
}

bool db_rejected_sql(const Err *err) {
    return err->kind == ERR_ENGINE &&
           (err->cause == CAUSE_NO_TABLE || str_eq(err->subject, "Not implemented") ||
            str_among(err->subject, "parser binder catalog internal fatal"));
}

bool db_fail(Sql sql, const char *message, Err *err) {
    TRY(cancel_check(err));
    Arena *a = arena_new();
    explain(a, sql, read_report(a, message ? message : "DuckDB gave no reason"), err);
    arena_free(a);
    return false;
}
