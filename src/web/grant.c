#include "web/grant.h"

#include "base/calendar.h"
#include "base/wildcard.h"
#include "os/fs.h"
#include "os/os.h"

const Grant OWNER_GRANT = {.kind = GRANT_OWNER};

static const char *const KIND_NAMES[] = {[GRANT_NONE] = "none",
                                         [GRANT_LINK] = "link",
                                         [GRANT_READER] = "reader",
                                         [GRANT_OWNER] = "owner"};

const char *grant_kind_name(GrantKind kind) { return KIND_NAMES[kind]; }

json_t *grant_to_json(Arena *a, const Grant *g) {
    return json_pack("{ss ss? so ss? sO? ss?}", "kind", grant_kind_name(g->kind), "name", g->name,
                     "read", json_from_texts(g->reads), "dashboard", g->dashboard, "filters",
                     g->filters, "expires", g->expires ? calendar_iso(a, g->expires) : NULL);
}

Grant grant_from_json(Arena *a, const json_t *json) {
    json_t *filters = json_object_get(json, "filters");
    Grant g = {.name = json_get_text(json, "name"),
               .reads = json_get_texts(a, json, "read"),
               .dashboard = json_get_text(json, "dashboard"),
               .filters = json_is_object(filters) ? filters : NULL};
    for (size_t i = 0; i < COUNT(KIND_NAMES); i++)
        if (str_eq(json_get_text(json, "kind"), KIND_NAMES[i])) g.kind = (GrantKind)i;
    const char *expires = json_get_text(json, "expires");
    if (expires && !calendar_parse(expires, &g.expires)) return (Grant){0};
    return g.kind != GRANT_LINK || (g.dashboard && g.filters) ? g : (Grant){0};
}

bool grant_is_current(const Grant *g) {
    return g->kind != GRANT_NONE && (!g->expires || os_now() < g->expires) &&
           (!g->file || fs_exists(g->file));
}

/* Only * is special. */
static bool part_matches(Arena *a, const char *pattern, const char *text) {
    Buf escaped = {.arena = a};
    for (const char *c = str_lower(a, pattern); *c; c++) {
        buf_fmt(&escaped, strchr("?[", *c) ? "[%c]" : "%c", *c);
    }
    return wildcard_matches(buf_text(&escaped), str_lower(a, text));
}

static bool is_quarantine(Arena *a, const char *name) {
    return str_ends(str_lower(a, name), QUARANTINE_SUFFIX);
}

/* A quarantine holds rows that were never published, so a * alone does not reach one. */
static bool pattern_matches(Arena *a, const char *pattern, TableName name) {
    const char *dot = strchr(pattern, '.');
    return dot && part_matches(a, str_slice(a, pattern, (size_t)(dot - pattern)), name.schema) &&
           part_matches(a, dot + 1, name.name) &&
           is_quarantine(a, name.name) == is_quarantine(a, pattern);
}

bool grant_reads(const Grant *g, const Lake *lake, TableName name) {
    if (g->kind != GRANT_READER) return g->kind == GRANT_OWNER;
    /* The history speaks of every table. */
    if (!name.schema || str_eq_nocase(name.schema, "tarn")) return false;
    Arena *a = arena_new();
    TableName plain;
    bool reads = false;
    lake_plain_name(lake, a, name, &plain);
    EACH (pattern, g->reads) reads = reads || pattern_matches(a, *pattern, plain);
    arena_free(a);
    return reads;
}

bool grant_list_tables(Arena *a, const Grant *g, Lake *lake, TableNames *out, Err *err) {
    TableNames all;
    TRY(lake_list_own(lake, a, &all, err));
    *out = (TableNames){0};
    EACH (name, all)
        if (grant_reads(g, lake, *name)) PUSH(a, out, *name);
    return true;
}

bool grant_find_table(Arena *a, const Grant *g, Lake *lake, const char *typed, LakeEntry *out,
                      Err *err) {
    if (g->kind == GRANT_OWNER) return lake_find(lake, typed, out, err);
    TableNames names;
    TRY(grant_list_tables(a, g, lake, &names, err));
    EACH (name, names) {
        TableName plain;
        lake_plain_name(lake, a, *name, &plain);
        if (str_eq_nocase(typed, name_text(a, *name)) || str_eq_nocase(typed, name_text(a, plain)))
            return lake_get(lake, *name, out, err);
    }
    return grant_fail_missing(a, g, lake, typed, err);
}

bool grant_fail_missing(Arena *a, const Grant *g, Lake *lake, const char *name, Err *err) {
    if (g->kind == GRANT_OWNER) return lake_fail_missing(lake, name, err);
    err_set(err, ERR_USAGE, "table \"%s\" does not exist, or this token may not read it", name);
    err_hint(err, "This token reads %s.", g->reads.len ? strs_join(a, g->reads, ", ") : "no table");
    return false;
}
