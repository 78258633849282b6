/* The tables of a database, with their columns and keys. */
#include "os/fs.h"
#include "source/database/pull.h"
#include "tools/crawl.h"

static const char *name_part(Arena *a, const char *name) {
    return strpbrk(name, ".\"") ? str_fmt(a, "\"%s\"", str_replace(a, name, "\"", "\"\"")) : name;
}

static bool measure(Arena *a, Puller *p, CrawlTable *table, Err *err) {
    Rows count;
    TRY(puller_describe(a, &(DatabaseSource){.table = table->from.items[0]}, p, err));
    TRY(p->database->ops->run(p->database, a, str_fmt(a, "SELECT count(*) FROM %s", p->from),
                              &count, err));
    table->rows = rows_int(&count, 0, 0);
    TRY(!p->database->ops->loosely_typed || puller_find_types(a, p, err));
    Schema schema = {0};
    EACH (column, p->columns) PUSH(a, &schema, (Field){column->name, column->type});
    table->fields = crawl_fields(a, schema);
    return true;
}

bool crawl_database(Arena *a, const char *url, CrawlTables *out, Err *err) {
    Puller p = {0};
    Rows listed;
    *out = (CrawlTables){0};
    TRY(database_open(a, url, path_absolute(a, "."), false, &p.database, err));
    TRY(p.database->ops->run(p.database, a, p.database->ops->list_tables, &listed, err));
    EACH (row, listed.rows) {
        const char *schema = (*row)[0], *name = (*row)[1], *key = (*row)[2];
        const char *whole = schema ? str_fmt(a, "%s.%s", name_part(a, schema), name_part(a, name))
                                   : name_part(a, name);
        if (!out->len || !str_eq(out->items[out->len - 1].from.items[0], whole)) {
            CrawlTable table = {
                schema && !str_eq(schema, "public") ? str_fmt(a, "%s_%s", schema, name) : name,
                .format = p.database->ops->name};
            PUSH(a, &table.from, whole);
            TRY(measure(a, &p, &table, err));
            PUSH(a, out, table);
        }
        if (key) PUSH(a, &out->items[out->len - 1].key, key);
    }
    return out->len || fail(err, ERR_USAGE, "the database has no table that this user may read");
}
