/* Asks the host in js/ to compile the project, and places its errors in the user's files. */
#include "db/db.h"
#include "project/js.h"
#include "project/lines.h"
#include "project/loader.h"
#include "project/sqlx.h"

#include <stdlib.h>

enum { DEFAULT_TIMEOUT_MS = 30000 };

typedef struct {
    const char *file;
    int line;
} Place;
typedef LIST(Place) Places;

static bool parse_sqlx(Loader *l, const char *file, Sqlx *out) {
    const char *text;
    Err ignored;
    return str_ends(file, ".sqlx") && tree_read(l->tree, file, &text, &ignored) &&
           sqlx_parse(l->arena, text, file, out, &ignored);
}

/* A frame is "    at NAME (FILE:LINE:COLUMN)", or for a syntax error "    at FILE:LINE:COLUMN". */
static bool parse_frame(Loader *l, const char *frame, Place *out) {
    char *text = str_trim(l->arena, frame);
    if (!str_starts(text, "at ")) return false;
    char *open = str_ends(text, ")") ? strstr(text, " (") : NULL, *column = strrchr(text, ':');
    if (!column) return false;
    *column = 0;
    char *line = strrchr(text, ':');
    if (!line) return false;
    *line = 0;
    *out = (Place){open ? open + 2 : text + 3, (int)strtol(line + 1, NULL, 10)};
    if (strstr(out->file, "node_modules/") || !tree_has_file(l->tree, out->file)) return false;
    Sqlx sqlx;
    if (parse_sqlx(l, out->file, &sqlx)) {
        SqlxScript script = sqlx_script(l->arena, &sqlx);
        out->line = script.lines.items[MIN((size_t)MAX(out->line, 1), script.lines.len) - 1];
    }
    return true;
}

/* The innermost frame of the user's in each file, innermost first. */
static Places user_frames(Loader *l, const char *stack) {
    enum { MOST_FRAMES = 50 };
    Places places = {0};
    StrList frames = str_split(l->arena, stack ? stack : "", '\n');
    for (size_t i = 0; i < MIN(frames.len, MOST_FRAMES); i++) {
        Place place;
        if (!parse_frame(l, frames.items[i], &place)) continue;
        if (!places.len || !str_eq(places.items[places.len - 1].file, place.file))
            PUSH(l->arena, &places, place);
    }
    return places;
}

static void add_callers(Loader *l, Places places, Err *err) {
    StrList callers = {0};
    for (size_t i = 1; i < places.len; i++)
        PUSH(l->arena, &callers,
             str_fmt(l->arena, "called from %s:%d", places.items[i].file, places.items[i].line));
    if (callers.len) err_detail(err, "%s", strs_join(l->arena, callers, "\n"));
}

static Err problem_error(Loader *l, const json_t *problem) {
    Err err;
    err_set(&err, ERR_USAGE, "%s", json_get_text(problem, "message"));
    const char *hint = json_get_text(problem, "hint");
    const char *nearest = json_get_text(problem, "misspelt");
    if (nearest) nearest = strs_nearest(json_get_texts(l->arena, problem, "known"), nearest);
    if (nearest)
        err_hint(&err, "Did you mean \"%s\"?", nearest);
    else if (hint)
        err_hint(&err, "%s", hint);

    const char *detail = json_get_text(problem, "detail");
    if (detail) err_detail(&err, "%s", detail);

    Places places = user_frames(l, json_get_text(problem, "stack"));
    add_callers(l, places, &err);
    Place place = {json_get_text(problem, "file"), (int)json_get_int(problem, "line")};
    if (places.len) place = places.items[0];
    Sqlx sqlx;
    if (json_get_bool(problem, "isSyntax") && place.file && parse_sqlx(l, place.file, &sqlx) &&
        sqlx.unclosed_line) {
        err_set(&err, ERR_USAGE, "\"${\" is never closed");
        place.line = sqlx.unclosed_line;
    }
    const char *key = json_get_text(problem, "key"), *text = json_get_text(problem, "text");
    Finder finder = finder_at(l->tree, place.file, place.line);
    if ((key && finder_seek_key(&finder, key)) || (text && finder_seek(&finder, text)))
        place.line = finder.line;
    err_locate(&err, place.file, place.line);
    return err;
}

static json_t *make_request(const Loader *l, StrList files) {
    json_t *sources = json_array();
    EACH (it, l->actions)
        json_array_append_new(sources,
                              json_pack("{sososo}", "schema", json_from_text((*it)->plain.schema),
                                        "name", json_from_text((*it)->plain.name), "file",
                                        json_from_text((*it)->file)));
    return json_pack("{sb sb ss ss ss so so sO}", "isBigQuery", l->project->is_bigquery,
                     "isGoogleSql", l->google != NULL, "feedDataset", FEED_DATASET, "engine",
                     project_bigquery(l->project) ? "bigquery" : ENGINE_NAMES[l->engine],
                     "testSelf", TEST_SELF, "files", json_from_texts(files), "sources", sources,
                     "overrides", l->overrides);
}

bool dataform_compile(Loader *l, Compilation *found, json_t **reply, Err *err) {
    Arena *a = l->arena;
    StrList files = {0};
    *reply = NULL;
    TRY(tree_list(l->tree, "definitions", &files, err));
    if (!files.len && !l->project->is_bigquery) {
        found->graph = json_keep(a, json_pack("{s{}}", "graphErrors"));
        return true;
    }
    TRY(tree_list(l->tree, "includes", &files, err));
    if (l->options->db) db_open_ahead(l->options->db);
    JsRun run = {l->tree, json_keep(a, make_request(l, files)),
                 l->options->timeout_ms ? l->options->timeout_ms : DEFAULT_TIMEOUT_MS,
                 &l->project->notices};
    if (!js_run(a, &run, reply, err)) {
        Places places = user_frames(l, run.stack);
        add_callers(l, places, err);
        return places.len ? err_at(err, places.items[0].file, places.items[0].line) : false;
    }
    found->graph = json_object_get(*reply, "graph");
    const json_t *problem;
    size_t i;
    json_array_foreach (json_object_get(*reply, "problems"), i, problem)
        PUSH(a, &found->errors, problem_error(l, problem));
    if (found->errors.len) *err = found->errors.items[0];
    return !found->errors.len;
}
