/* What the hashes of rows and keys can tell. Equal rows are cancelled in three passes:
 *   1. the hash of each of their rows goes into a tally;
 *   2. each of our rows takes its hash out, and is kept if there is none left to take;
 *   3. each of their rows takes its hash out, and is kept if there is one. */
#include "tools/diff/differ.h"

#include "db/column_sums.h"
#include "db/tally.h"

/* Of the first `count` columns. DuckDB's hash of a 128-bit number is the same for 0 and -1. */
static Sql hash_of(const Differ *d, size_t count) {
    enum { MOST_DIGITS_IN_64_BITS = 18 };
    SqlList values = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_wide = d->compared.items[i].type->precision > MOST_DIGITS_IN_64_BITS;
        PUSH(d->arena, &values,
             sql_fmt(d->arena, is_wide ? "CAST(%I AS VARCHAR)" : "%I", column_alias(d->arena, i)));
    }
    return sql_fmt(d->arena, "hash(%S)", sql_join(d->arena, values, ", "));
}

/* If a tally of all hashes would outgrow its memory, each of several rounds takes a share. */
typedef struct {
    Sql hash;
    Tally *tally;
    int64_t count, current;
} Rounds;

static Rounds rounds_new(Differ *d, Arena *a, size_t columns, int64_t rows) {
    enum { SLACK = 10000 }; /* for shares that are a little uneven */
    Db *db = conn_db(d->conn);
    int64_t count = rows / (db_writer_memory(db) * db_jobs(db) / TALLY_BYTES_PER_HASH) + 1;
    return (Rounds){hash_of(d, columns), tally_new(a, d->conn, rows / count + SLACK), count};
}

/* CASE keeps the rows of other rounds from the tally, in whatever order DuckDB tests conditions. */
static Sql rows_where(Differ *d, const Rounds *r, size_t side, Sql condition) {
    if (r->count > 1)
        condition = sql_fmt(d->arena, "CASE WHEN %S %% %D = %D THEN %S ELSE false END", r->hash,
                            r->count, r->current, condition);
    return sql_fmt(d->arena, "FROM %I WHERE %S", d->names[side], condition);
}

/* Leaves just this round's hashes of the side in the tally, and counts the different ones. */
static bool fill_tally(Differ *d, const Rounds *r, size_t side, int64_t *different, Err *err) {
    Sql firsts = rows_where(d, r, side, tally_put(d->arena, r->tally, r->hash));
    Rows counted;
    tally_clear(r->tally);
    TRY(conn_rows(d->conn, d->arena, sql_fmt(d->arena, "SELECT count(*) %S", firsts), &counted,
                  err));
    *different = rows_int(&counted, 0, 0);
    return true;
}

static const char *const LEFT[] = {[OURS] = "ours_left", [THEIRS] = "theirs_left"};

static bool keep_rows(Differ *d, const Rounds *r, size_t side, Sql condition, Err *err) {
    Sql rows = rows_where(d, r, side, condition);
    return conn_execute(d->conn, sql_fmt(d->arena, "INSERT INTO %I %S", LEFT[side], rows), err);
}

static bool cancel_in_rounds(Differ *d, Rounds r, Err *err) {
    Sql takes = tally_take(d->arena, r.tally, r.hash);
    for (; r.current < r.count; r.current++) {
        TRY(fill_tally(d, &r, THEIRS, &(int64_t){0}, err) &&
            keep_rows(d, &r, OURS, sql_fmt(d->arena, "NOT %S", takes), err));
        if (!tally_size(r.tally)) continue;
        tally_shrink(r.tally);
        TRY(keep_rows(d, &r, THEIRS, takes, err));
    }
    return true;
}

static bool empty_what_is_left(Differ *d, Err *err) {
    for (size_t side = 0; side < SIDES; side++)
        TRY(conn_execute(d->conn,
                         sql_fmt(d->arena, "CREATE OR REPLACE TEMP TABLE %I AS FROM %I LIMIT 0",
                                 LEFT[side], d->names[side]),
                         err));
    return true;
}

static bool go_on_with_what_is_left(Differ *d, Err *err) {
    for (size_t side = 0; side < SIDES; side++) {
        Rows counted;
        d->names[side] = LEFT[side];
        TRY(conn_rows(d->conn, d->arena, sql_fmt(d->arena, "SELECT count(*) FROM %I", LEFT[side]),
                      &counted, err));
        d->rows[side] = rows_int(&counted, 0, 0);
    }
    return true;
}

bool cancel_equal_rows(Differ *d, Err *err) {
    TRY(empty_what_is_left(d, err));
    Arena *of_tally = arena_new();
    bool ok = cancel_in_rounds(d, rounds_new(d, of_tally, d->compared.len, d->rows[THEIRS]), err);
    arena_free(of_tally);
    return ok && go_on_with_what_is_left(d, err);
}

/* For each side in turn, the other's keys go into the tally. A row whose key is there is added to
 * its side's sums, and the rest are kept. Stops at a key that repeats. */
static bool sum_in_rounds(Differ *d, Rounds r, ColumnSums *const *sums, bool *is_unique, Err *err) {
    Arena *a = d->arena;
    SqlList values = {0};
    for (size_t i = d->out->key.len; i < d->compared.len; i++)
        PUSH(a, &values, sql_fmt(a, "%I", column_alias(a, i)));
    for (; r.current < r.count; r.current++)
        for (size_t side = 0; side < SIDES; side++) {
            int64_t different;
            TRY(fill_tally(d, &r, side == OURS ? THEIRS : OURS, &different, err));
            *is_unique = different == tally_size(r.tally);
            if (!*is_unique) return true;
            Sql paired =
                column_sums_add(a, sums[side], tally_has(a, r.tally, r.hash), r.hash, values);
            TRY(keep_rows(d, &r, side, sql_fmt(a, "NOT %S", paired), err));
        }
    return true;
}

bool cancel_shared_keys(Differ *d, Places *differing, Err *err) {
    size_t first = d->out->key.len;
    Schema values = {d->compared.items + first, d->compared.len - first};
    ColumnSums *sums[SIDES];
    bool is_unique = false;
    *differing = (Places){0};
    for (size_t side = 0; side < SIDES; side++)
        sums[side] = column_sums_new(d->arena, d->conn, values);
    TRY(empty_what_is_left(d, err));
    Arena *of_tally = arena_new();
    bool ok = sum_in_rounds(d, rounds_new(d, of_tally, first, MAX(d->rows[OURS], d->rows[THEIRS])),
                            sums, &is_unique, err);
    arena_free(of_tally);
    TRY(ok);
    for (size_t i = 0; is_unique && i < values.len; i++)
        if (column_sum(sums[OURS], i) != column_sum(sums[THEIRS], i))
            PUSH(d->arena, differing, first + i);
    return !differing->len || go_on_with_what_is_left(d, err);
}

/* Two builds seldom store their rows in one order. So their side is asked for the range of keys
 * that our sample has, which skips most of it if rows with near keys lie together. */
bool glimpse_changes(Differ *d, int64_t *shared, int64_t *differing, Err *err) {
    enum { OURS_READ = 10000, OURS_KEPT = 4000, THEIRS_KEPT = 100000 };
    Arena *a = d->arena;
    const char *first = column_alias(a, 0);
    const Type *type = d->compared.items[0].type;
    Sql hashes =
        sql_fmt(a, "%S AS k, %S AS h", hash_of(d, d->out->key.len), hash_of(d, d->compared.len));
    Rows range, counts;
    TRY(conn_execute(d->conn,
                     sql_fmt(a,
                             "CREATE TEMP TABLE glimpse AS FROM (SELECT %I AS first, %S FROM %I "
                             "LIMIT %D) ORDER BY first LIMIT %D",
                             first, hashes, d->names[OURS], (int64_t)OURS_READ, (int64_t)OURS_KEPT),
                     err) &&
        conn_rows(d->conn, a,
                  sql_trusted("SELECT min(first)::VARCHAR, max(first)::VARCHAR FROM glimpse"),
                  &range, err));
    const char *least = range.rows.items[0][0], *most = range.rows.items[0][1];
    Sql within = least ? sql_fmt(a, "%I BETWEEN CAST(%L AS %T) AND CAST(%L AS %T)", first, least,
                                 type, most, type)
                       : sql_trusted("true");
    TRY(conn_rows(d->conn, a,
                  sql_fmt(a,
                          "SELECT count(*), count_if(x.h <> y.h) "
                          "FROM (SELECT k, min(h) AS h FROM glimpse GROUP BY k) AS x "
                          "JOIN (SELECT k, min(h) AS h FROM (SELECT %S FROM %I WHERE %S LIMIT %D) "
                          "GROUP BY k) AS y USING (k)",
                          hashes, d->names[THEIRS], within, (int64_t)THEIRS_KEPT),
                  &counts, err));
    *shared = rows_int(&counts, 0, 0);
    *differing = rows_int(&counts, 0, 1);
    return true;
}
