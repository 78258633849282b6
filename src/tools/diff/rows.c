#include "tools/diff/differ.h"

#include "db/scan.h"
#include "lake/partitions.h"
#include "source/evolve.h"
#include "store/verify.h"

static const Type *type_in(const DiffSide *side, const char *column) {
    int at = schema_find(side->relation.schema, column);
    return at < 0 ? NULL : side->relation.schema.items[at].type;
}

/* DuckDB's hashes and comparisons take some different values of nested and logical types for one:
 * an empty list and null, or 1 day and 24 hours. Their texts differ. */
static const Type *common_type(Arena *a, const Type *x, const Type *y) {
    bool is_plain = !type_is_nested(x) && !type_is_nested(y) && !x->logical && !y->logical;
    const Type *both = !is_plain ? NULL : type_eq(x, y) ? x : evolve_wider(a, x, y);
    return both ? both : type_of(TYPE_TEXT);
}

static void compare_column(Differ *d, const DiffSide *sides, const char *name) {
    PUSH(d->keep, &d->compared,
         (Field){name,
                 common_type(d->keep, type_in(&sides[OURS], name), type_in(&sides[THEIRS], name))});
}

static void match_columns(Differ *d, const DiffSide *sides) {
    Arena *a = d->keep;
    RowsDiff *out = d->out;
    EACH (name, d->options.key) compare_column(d, sides, *name);
    out->key = (Schema){d->compared.items, d->compared.len};
    EACH (field, sides[OURS].relation.schema) {
        const Type *was = type_in(&sides[THEIRS], field->name);
        if (!was || !type_eq(was, field->type))
            PUSH(a, &out->retypings, (Retyping){field->name, was, field->type});
        if (!was || strs_has_nocase(d->options.key, field->name)) continue;
        if (strs_has_nocase(d->options.ignored, field->name))
            PUSH(a, &out->ignored, field->name);
        else
            compare_column(d, sides, field->name);
    }
    EACH (field, sides[THEIRS].relation.schema)
        if (!type_in(&sides[OURS], field->name))
            PUSH(a, &out->retypings, (Retyping){field->name, field->type});
}

/* Equal for two files of the same rows, in one table or in two. */
static const char *file_identity(Arena *a, const Relation *r, Schema partitioning,
                                 const DataFile *file) {
    const char *bytes = file->checksum ? str_slice(a, file->checksum, strcspn(file->checksum, "/"))
                                       : store_url(a, r->store, relation_key(a, r, file));
    return str_fmt(a, "%lld %s %s %s", (long long)file->size, bytes,
                   file->deletions ? file_id(a, file) : "",
                   partition_key(a, partitioning, file->partition));
}

static bool may_share_files(const Differ *d, const DiffSide *sides) {
    EACH (retyping, d->out->retypings)
        if (retyping->was && retyping->now) return false;
    const Relation *ours = &sides[OURS].relation, *theirs = &sides[THEIRS].relation;
    TRY(!(ours->mapping || theirs->mapping) ||
        str_eq(relation_columns_text(d->arena, ours), relation_columns_text(d->arena, theirs)));
    return !sides[OURS].filter.text && !sides[THEIRS].filter.text &&
           strs_eq(sides[OURS].relation.partition_by, sides[THEIRS].relation.partition_by);
}

static void pass_over_shared_files(Differ *d, DiffSide *sides) {
    Arena *a = d->arena;
    Relation *ours = &sides[OURS].relation, *theirs = &sides[THEIRS].relation;
    Schema partitioning = partition_columns(a, ours);
    Map unmatched = {0}; /* to those of their files that have the identity */
    EACH (file, theirs->files) {
        const char *identity = file_identity(a, theirs, partitioning, file);
        if (!map_get(&unmatched, identity)) map_put(a, &unmatched, identity, NEW(a, DataFiles));
        PUSH(a, (DataFiles *)map_get(&unmatched, identity), *file);
    }
    DataFiles own = {0}, shared = {0};
    EACH (file, ours->files) {
        DataFiles *twins = map_get(&unmatched, file_identity(a, ours, partitioning, file));
        if (twins && twins->len && file->rows >= 0) {
            PUSH(a, &shared, twins->items[--twins->len]);
            d->out->shared_rows += file->rows;
        } else {
            PUSH(a, &own, *file);
        }
    }
    ours->files = own;
    theirs->files = files_apply(a, theirs->files, shared, (DataFiles){0});
}

StrList column_aliases(Arena *a, size_t count) {
    StrList aliases = {0};
    for (size_t i = 0; i < count; i++) PUSH(a, &aliases, column_alias(a, i));
    return aliases;
}

/* Makes a view of the side's compared columns, and counts its rows. */
static bool bind_side(Differ *d, const DiffSide *side, size_t which, Err *err) {
    Arena *a = d->arena;
    const Relation *table = &side->relation;
    if (!table->schema.len) return true;
    SqlList values = {0};
    EACH (field, d->compared)
        PUSH(a, &values,
             sql_fmt(a, "CAST(%I AS %T) AS %I", field->name, field->type,
                     column_alias(a, values.len)));
    TRY(files_verify_if_quick(table, table->files, err));
    TRY(conn_execute(d->conn,
                     sql_fmt(a, "CREATE TEMP VIEW %I AS SELECT %S FROM (%S) WHERE %S",
                             d->names[which],
                             values.len ? sql_join(a, values, ", ") : sql_trusted("1"),
                             scan_relation(a, table, false),
                             side->filter.text ? side->filter : sql_trusted("true")),
                     err));
    d->rows[which] = files_rows(table->files);
    if (d->rows[which] >= 0 && !side->filter.text) return true;
    Rows counted;
    TRY(conn_rows(d->conn, a, sql_fmt(a, "SELECT count(*) FROM %I", d->names[which]), &counted,
                  err));
    d->rows[which] = rows_int(&counted, 0, 0);
    return true;
}

/* Most rows of two versions are equal as a rule, so those are cancelled by their hashes, and only
 * the rest are joined. Where many rows differ, it is mostly in few columns. Then all rows are
 * joined, but with only those columns. */
static bool compare_rows(Differ *d, Err *err) {
    enum { LARGE_TABLE = 200000, ONE_ROW_IN = 8, SURE_EXAMPLES = 25 };
    bool can_pair = d->out->key.len && d->out->key.len < d->compared.len;
    int64_t shared = 0, differing = 0;
    Differ whole = *d;
    Places columns = {0};
    if (!d->compared.len || !d->rows[OURS] || !d->rows[THEIRS]) return count_unpaired(d, err);
    if (can_pair && MIN(d->rows[OURS], d->rows[THEIRS]) >= LARGE_TABLE)
        TRY(glimpse_changes(d, &shared, &differing, err));
    if (differing >= SURE_EXAMPLES && differing * ONE_ROW_IN > shared)
        TRY(cancel_shared_keys(d, &columns, err));
    if (columns.len)
        return count_unpaired(d, err) &&
               count_changes(&whole, columns, differing / SURE_EXAMPLES, err);
    TRY(cancel_equal_rows(d, err));
    return can_pair && d->rows[OURS] && d->rows[THEIRS] ? count_by_key(d, err)
                                                        : count_unpaired(d, err);
}

static bool compare(Differ *d, Db *db, DiffSide *sides, Err *err) {
    RowsDiff *out = d->out;
    match_columns(d, sides);
    if (d->compared.len && may_share_files(d, sides)) pass_over_shared_files(d, sides);
    TRY(db_connect(db, d->arena, &d->conn, err));
    for (size_t side = 0; side < SIDES; side++) TRY(bind_side(d, &sides[side], side, err));
    out->rows_now = d->rows[OURS] + out->shared_rows;
    out->rows_before = d->rows[THEIRS] + out->shared_rows;
    return compare_rows(d, err);
}

bool rows_diff(Arena *a, Db *db, DiffSide ours, DiffSide theirs, DiffOptions options, RowsDiff *out,
               Err *err) {
    *out = (RowsDiff){0};
    Differ d = {arena_new(), a, .options = options, .names = {"ours", "theirs"}, .out = out};
    bool ok = compare(&d, db, (DiffSide[]){ours, theirs}, err);
    arena_free(d.arena);
    return ok;
}
