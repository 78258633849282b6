/* Each connection's private catalog. Attaching one, making its schemas and detaching it take longer
 * than a small model's query. So a catalog that has been given nothing but a few views goes to the
 * next connection, without the views. */
#include "db/handles.h"

#include "os/thread.h"

#include <inttypes.h>

enum { MOST_VIEWS_TO_DROP = 4 }; /* beyond which a new catalog costs less */

struct Catalog {
    Arena *arena;
    const char *name;
    bool has_any_sql; /* has run, so that the lists below may be wrong */
    StrList schemas;
    LIST(TableName) views; /* in the connection's arena */
    Catalog *next;         /* among the idle */
};

struct Catalogs {
    Lock *lock; /* for what follows */
    Catalog *idle;
    bool had_any_sql;
};

static void free_idle(void *all) {
    for (Catalog *idle = ((Catalogs *)all)->idle, *next; idle; idle = next) {
        next = idle->next;
        arena_free(idle->arena);
    }
}

Catalogs *catalogs_new(Arena *a) {
    Catalogs *all = NEW(a, Catalogs);
    all->lock = lock_new(a);
    arena_defer(a, free_idle, all);
    return all;
}

bool catalogs_had_any_sql(const Catalogs *all) { return all->had_any_sql; }

static bool take_catalog(Conn *c, Err *err) {
    if (c->catalog) return true;
    lock_take(c->catalogs->lock);
    Catalog *catalog = c->catalogs->idle;
    if (catalog) c->catalogs->idle = catalog->next;
    lock_release(c->catalogs->lock);
    const char *format = catalog ? "USE %I" : "ATTACH IF NOT EXISTS ':memory:' AS %I; USE %I";
    if (!catalog) {
        Arena *own = arena_new();
        catalog = NEW(own, Catalog);
        *catalog = (Catalog){own, str_fmt(own, "tarn_%" PRId64, c->number)};
    }
    if (connection_execute(c->handle, sql_fmt(c->arena, format, catalog->name, catalog->name), err))
        c->catalog = catalog;
    else
        arena_free(catalog->arena);
    return c->catalog;
}

static bool has_view_in(const Catalog *catalog, const char *schema) {
    EACH (view, catalog->views)
        if (str_eq_nocase(view->schema, schema)) return true;
    return false;
}

bool conn_need_catalog(Conn *c, Err *err) {
    TRY(take_catalog(c, err));
    Catalog *catalog = c->catalog;
    if (catalog->has_any_sql) return true;
    catalog->has_any_sql = true;
    lock_take(c->catalogs->lock);
    c->catalogs->had_any_sql = true;
    lock_release(c->catalogs->lock);
    /* The SQL may make a schema that an earlier connection has left here. */
    EACH (schema, catalog->schemas)
        TRY(has_view_in(catalog, *schema) || str_eq_nocase(*schema, "main") ||
            connection_execute(c->handle, sql_fmt(c->arena, "DROP SCHEMA %I", *schema), err));
    return true;
}

static bool make_schema(Conn *c, Arena *a, const char *schema, Err *err) {
    Catalog *catalog = c->catalog;
    bool is_listed = strs_has_nocase(catalog->schemas, schema);
    if (is_listed && !catalog->has_any_sql) return true;
    TRY(conn_run(c, sql_fmt(a, "CREATE SCHEMA IF NOT EXISTS %I", schema), err));
    if (!is_listed) PUSH(catalog->arena, &catalog->schemas, str_copy(catalog->arena, schema));
    return true;
}

static void list_view(Conn *c, TableName name) {
    const Catalog *catalog = c->catalog;
    for (size_t i = 0; i < MIN(catalog->views.len, MOST_VIEWS_TO_DROP); i++)
        if (name_eq(catalog->views.items[i], name)) return;
    PUSH(c->arena, &c->catalog->views,
         (TableName){str_copy(c->arena, name.schema), str_copy(c->arena, name.name)});
}

bool conn_create_view(Conn *c, TableName name, Sql select, Err *err) {
    Arena *a = arena_new();
    bool ok = take_catalog(c, err) && (!name.schema || make_schema(c, a, name.schema, err)) &&
              conn_run(c, sql_fmt(a, "CREATE OR REPLACE VIEW %N AS %S", name, select), err);
    arena_free(a);
    if (ok) list_view(c, name);
    return ok;
}

static bool drop_views(Conn *c) {
    Err ignored;
    TRY(!c->catalog->has_any_sql && c->catalog->views.len <= MOST_VIEWS_TO_DROP);
    EACH (view, c->catalog->views)
        TRY(connection_execute(c->handle, sql_fmt(c->arena, "DROP VIEW %N", *view), &ignored));
    memset(&c->catalog->views, 0, sizeof c->catalog->views);
    return true;
}

void conn_leave_catalog(Conn *c) {
    Catalog *catalog = c->catalog;
    Err ignored;
    if (!catalog) return;
    if (!drop_views(c)) {
        connection_execute(c->handle, sql_fmt(c->arena, "USE memory; DETACH %I", catalog->name),
                           &ignored);
        arena_free(catalog->arena);
        return;
    }
    lock_take(c->catalogs->lock);
    catalog->next = c->catalogs->idle;
    c->catalogs->idle = catalog;
    lock_release(c->catalogs->lock);
}
