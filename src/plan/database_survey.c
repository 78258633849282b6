/* A cursor alone cannot show what has changed: a transaction may commit late with an early value,
 * and a deleted row has none. So the key and cursor of every row are read, and compared with the
 * stored ones. Whole rows are then read where the two differ, and where the cursor is null or the
 * latest, since such a row can change while its cursor does not. */
#include "plan/database_survey.h"

#include "db/scan.h"
#include "lake/quarantine.h"
#include "os/hash.h"
#include "os/secret.h"
#include "source/database/pull.h"
#include "source/own_columns.h"
#include "source/scratch_table.h"
#include "store/verify.h"

enum { MOST_LISTED_CURSORS = 1000 };

typedef struct {
    Arena *arena;
    const DatabaseSource *source;
    Puller puller;
    Conn *conn;
    DatabaseColumns key;
    const DatabaseColumn *cursor; /* may be NULL */
    const json_t *names;          /* that the columns have in the table */
    Shape stored;                 /* the table and its quarantine */
    DatabaseNews *out;
} Surveyor;

static bool find_column(const Surveyor *s, const char *setting, const char *name,
                        const DatabaseColumn **out, Err *err) {
    StrList names = {0};
    EACH (column, s->puller.columns) {
        *out = column;
        if (str_eq_nocase(column->name, name)) return true;
        PUSH(s->arena, &names, column->name);
    }
    err_set(err, ERR_INPUT, "\"%s\" names \"%s\", which is not one of the database's columns",
            setting, name);
    if (strs_nearest(names, name)) err_hint(err, "Change it to \"%s\".", strs_nearest(names, name));
    return false;
}

static bool find_columns(Surveyor *s, Err *err) {
    EACH (name, s->source->key) {
        const DatabaseColumn *column;
        TRY(find_column(s, "key", *name, &column, err));
        PUSH(s->arena, &s->key, *column);
    }
    return !s->source->cursor || find_column(s, "cursor", s->source->cursor, &s->cursor, err);
}

static const Field *stored_field(const Surveyor *s, const char *column) {
    const char *name = json_get_text(s->names, column);
    int at = schema_find(s->stored.schema, name ? name : column);
    return at < 0 ? NULL : &s->stored.schema.items[at];
}

static StrList names_of(Arena *a, DatabaseColumns columns) {
    StrList names = {0};
    EACH (column, columns) PUSH(a, &names, column->name);
    return names;
}

/* True where a row of `pulled`, called new, and a stored one, called old, agree in these columns.
 * Values of two types agree if each converts to the other, as 5 and 5.0 do. */
static Sql agree_in(const Surveyor *s, const Relation *pulled, DatabaseColumns columns) {
    Arena *a = s->arena;
    SqlList terms = {0};
    EACH (column, columns) {
        const Field *old = stored_field(s, column->name);
        const Type *type = pulled->schema.items[schema_find(pulled->schema, column->name)].type;
        bool compares =
            type_eq(type, old->type) || (type_is_exact(type) && type_is_exact(old->type));
        PUSH(a, &terms,
             compares ? sql_fmt(a, "new.%I IS NOT DISTINCT FROM old.%I", column->name, old->name)
                      : sql_fmt(a,
                                "TRY_CAST(new.%I AS %T) IS NOT DISTINCT FROM old.%I AND "
                                "new.%I IS NOT DISTINCT FROM TRY_CAST(old.%I AS %T)",
                                column->name, old->type, old->name, column->name, old->name, type));
    }
    return sql_join(a, terms, " AND ");
}

/* Those of the pulled rows that no stored row equals in these columns. */
static Sql unstored(const Surveyor *s, const Relation *pulled, DatabaseColumns columns) {
    return sql_fmt(s->arena, "SELECT * FROM (%S) AS new ANTI JOIN (%S) AS old ON %S",
                   scan_relation(s->arena, pulled, false), s->stored.select,
                   agree_in(s, pulled, columns));
}

static bool check_key(const Surveyor *s, const Relation *rows, Err *err) {
    Arena *a = s->arena;
    Rows repeated;
    TRY(conn_rows(s->conn, a,
                  sql_fmt(a, "SELECT %C FROM (%S) GROUP BY ALL HAVING count(*) > 1 LIMIT 1",
                          names_of(a, s->key), scan_relation(a, rows, false)),
                  &repeated, err));
    if (!repeated.rows.len) return true;
    err_set(err, ERR_INPUT, "two of the database's rows have the key %s",
            json_text(a, json_keep(a, rows_json(&repeated, 0))));
    err_hint(err, "Set \"key\" to the columns that identify a row.");
    return false;
}

static const char *cursor_literal(const Surveyor *s, const Type *type, const char *value) {
    Database *db = s->puller.database;
    Buf literal = {.arena = s->arena};
    if (type_is_exact(type)) return value;
    /* The connection is in UTC, and MySQL takes no zone. */
    db->ops->add_literal(
        db, &literal,
        (Bytes){value, strlen(value) - (type->kind == TYPE_TIMESTAMPTZ ? strlen("+00") : 0)});
    return buf_text(&literal);
}

/* The database's condition for the rows with the cursors that `wanted` has. */
static bool cursor_condition(const Surveyor *s, Sql wanted, const char **out, Err *err) {
    Arena *a = s->arena;
    Rows cursors;
    const char *column = s->cursor->name, *name = database_name(s->puller.database, a, column);
    TRY(conn_rows(s->conn, a,
                  sql_fmt(a,
                          "SELECT DISTINCT %I FROM (%S) WHERE %I IS NOT NULL ORDER BY 1 LIMIT %D",
                          column, wanted, column, (int64_t)MOST_LISTED_CURSORS),
                  &cursors, err));
    StrList listed = {0};
    EACH (row, cursors.rows)
        PUSH(a, &listed, cursor_literal(s, cursors.schema.items[0].type, (*row)[0]));
    *out = str_fmt(a, "%s IS NULL", name);
    if (listed.len)
        *out = str_fmt(a, "%s OR %s >= %s OR %s IN (%s)", *out, name, listed.items[listed.len - 1],
                       name, strs_join(a, listed, ", "));
    return true;
}

/* Sets `*all` to every row's key, and `*suspects` to whole rows among which are all that have
 * changed. */
static bool pull_suspects(const Surveyor *s, Pulled *all, Pulled *suspects, Err *err) {
    Arena *a = s->arena;
    StrList key = names_of(a, s->key);
    DatabaseColumns marks = {0};
    EACH (column, s->key) PUSH(a, &marks, *column);
    if (!strs_has(key, s->cursor->name)) PUSH(a, &marks, *s->cursor);
    TRY(pull_rows(a, &s->puller, marks, NULL, all, err));
    const Field *cursor = stored_field(s, s->cursor->name);
    Shape wanted = {
        all->rows.schema,
        sql_fmt(a,
                "%S UNION ALL SELECT * FROM (%S) AS new SEMI JOIN "
                "(FROM (%S) WHERE %I IS NULL OR %I = (SELECT max(%I) FROM (%S))) AS old ON %S",
                unstored(s, &all->rows, marks), scan_relation(a, &all->rows, false),
                s->stored.select, cursor->name, cursor->name, cursor->name, s->stored.select,
                agree_in(s, &all->rows, marks))};
    Relation kept;
    const char *condition;
    Rows missed;
    TRY(scratch_table_of(a, s->conn, &wanted, &kept, err) &&
        cursor_condition(s, scan_relation(a, &kept, false), &condition, err));
    TRY(pull_rows(a, &s->puller, s->puller.columns, condition, suspects, err));
    /* The database may compare cursors in another way, as with text or with MySQL's zero dates. */
    TRY(conn_rows(s->conn, a,
                  sql_fmt(a, "FROM (SELECT %C FROM (%S) EXCEPT SELECT %C FROM (%S)) LIMIT 1", key,
                          scan_relation(a, &kept, false), key,
                          scan_relation(a, &suspects->rows, false)),
                  &missed, err));
    return !missed.rows.len || pull_rows(a, &s->puller, s->puller.columns, NULL, suspects, err);
}

/* The keys of the stored rows that match (SEMI) or do not match (ANTI) any of `pulled`. */
static Sql stored_keys(const Surveyor *s, const char *join, const Relation *pulled, Schema key) {
    Arena *a = s->arena;
    return sql_fmt(a, "SELECT %C FROM (%S) AS old %S JOIN (%S) AS new ON %S", schema_names(a, key),
                   s->stored.select, sql_trusted(join), scan_relation(a, pulled, false),
                   agree_in(s, pulled, s->key));
}

static bool find_changes(Surveyor *s, bool is_comparable, Err *err) {
    Arena *a = s->arena;
    Pulled all, suspects;
    if (is_comparable && s->cursor) {
        TRY(pull_suspects(s, &all, &suspects, err));
    } else {
        TRY(pull_rows(a, &s->puller, s->puller.columns, NULL, &all, err));
        suspects = all;
    }
    Relation *changed = arena_copy(a, &suspects.rows, sizeof *changed);
    if (is_comparable)
        TRY(scratch_table_of(
            a, s->conn, &(Shape){changed->schema, unstored(s, &suspects.rows, s->puller.columns)},
            changed, err));
    Shape outdated = {0};
    EACH (column, s->key) PUSH(a, &outdated.schema, *stored_field(s, column->name));
    outdated.select = stored_keys(s, "SEMI", changed, outdated.schema);
    Relation deleted = {0};
    if (!s->source->keeps_deleted) {
        TRY(scratch_table_of(
            a, s->conn,
            &(Shape){outdated.schema, stored_keys(s, "ANTI", &all.rows, outdated.schema)}, &deleted,
            err));
        outdated.select =
            sql_fmt(a, "%S UNION ALL %S", outdated.select, scan_relation(a, &deleted, false));
    }
    s->out->is_partial = true;
    s->out->file.table = changed;
    s->out->summary = str_fmt(a, "%s, %s deleted",
                              str_plural(a, files_rows(changed->files), "new or changed row"),
                              str_count(a, files_rows(deleted.files)));
    return check_key(s, &all.rows, err) &&
           scratch_table_of(a, s->conn, &outdated, &s->out->outdated, err);
}

static bool bind_stored(Surveyor *s, const Snapshot *table, const TableRecord *record, Err *err) {
    Arena *a = s->arena;
    Relation quarantine = quarantine_relation(a, table, record);
    s->names = record->ledger.names;
    s->stored = (Shape){table->relation.schema, scan_relation(a, &table->relation, false)};
    if (quarantine.files.len)
        s->stored.select = sql_fmt(a, "FROM (%S) UNION ALL BY NAME FROM (%S)", s->stored.select,
                                   scan_relation(a, &quarantine, false));
    return files_verify(&table->relation, table->relation.files, VERIFY_CONTENT, err) &&
           files_verify(&quarantine, quarantine.files, VERIFY_CONTENT, err);
}

static bool stores_all(const Surveyor *s, DatabaseColumns columns) {
    EACH (column, columns) TRY(stored_field(s, column->name));
    return true;
}

/* Of what the database declares. While it stays the same, a column means what it did. */
static const char *declaration_hash(const Surveyor *s) {
    Buf text = {.arena = s->arena};
    buf_str(&text, database_place(s->arena, s->source->url));
    EACH (column, s->puller.columns)
        buf_fmt(&text, "\n%s %s", column->name, type_name(s->arena, column->type));
    return hash_bytes(s->arena, buf_bytes(&text));
}

/* The few rows that a run reads may fit a narrower type than the table has needed. A column that
 * once had to be text stays so, spelt by the database. Where the database's types are loose, so
 * does any other: a 1 in a BOOLEAN column that also holds a 2 is a number. */
static void keep_widened_types(const Surveyor *s) {
    bool is_loose = s->puller.database->ops->loosely_typed;
    EACH (column, s->puller.columns) {
        const Type *stored = stored_field(s, column->name)->type;
        if (type_is_plain_text(stored) || (is_loose && !type_is_nested(stored)))
            column->type = stored;
    }
}

static bool survey(Surveyor *s, const Snapshot *table, const TableRecord *record, Err *err) {
    Arena *a = s->arena;
    RawFile *file = &s->out->file;
    const char *declared = declaration_hash(s);
    bool is_keyed = database_is_keyed(s->source);
    const LoadedFile *last =
        table && record->ledger.files.len == 1 ? record->ledger.files.items : NULL;
    TRY(find_columns(s, err) && (!is_keyed || db_connect(s->puller.db, a, &s->conn, err)));
    if (last && is_keyed && str_eq(last->name, file->input.name) && !table->damage)
        TRY(bind_stored(s, table, record, err));
    bool is_comparable =
        last && str_starts(last->hash, declared) && stores_all(s, s->puller.columns);
    if (is_comparable || (last && s->source->keeps_deleted && stores_all(s, s->key))) {
        if (is_comparable) keep_widened_types(s);
        s->key.len = 0;
        TRY(find_columns(s, err) && find_changes(s, is_comparable, err));
        bool is_same =
            is_comparable && !files_rows(file->table->files) && !files_rows(s->out->outdated.files);
        file->hash = is_same ? last->hash : str_fmt(a, "%s:%s", declared, random_hex(a, 32));
        return true;
    }
    Pulled all;
    file->is_labelled = !strs_has_nocase(names_of(a, s->puller.columns), SOURCE_FILE_COLUMN);
    s->puller.label = file->is_labelled ? file->input.name : NULL;
    TRY(pull_rows(a, &s->puller, s->puller.columns, NULL, &all, err) &&
        (!is_keyed || check_key(s, &all.rows, err)));
    file->table = arena_copy(a, &all.rows, sizeof all.rows);
    file->hash = str_fmt(a, "%s:%s", declared, all.hash);
    s->out->summary =
        str_fmt(a, "the database now has %s", str_plural(a, files_rows(all.rows.files), "row"));
    return true;
}

bool database_survey(Arena *a, Lake *lake, const Action *action, const Snapshot *table,
                     const TableRecord *record, DatabaseNews *out, Err *err) {
    const DatabaseSource *source = action->source->database;
    const char *name = source->table ? secret_redact(a, source->table) : "query";
    *out = (DatabaseNews){{{name, NULL, "rows"}, ORIGIN_DATABASE, name, .is_table = true}};
    Surveyor s = {a, source, .out = out};
    Arena *connection = arena_new();
    bool ok = puller_open(connection, lake_db(lake), source, lake_project(lake)->folder, &s.puller,
                          err) &&
              survey(&s, table, record, err);
    arena_free(connection);
    return ok || (err->kind != ERR_CANCELLED && err_at(err, action->file, 0));
}
