#include "web/report.h"

#include "base/calendar.h"
#include "base/embed.h"
#include "base/hash.h"
#include "base/os.h"
#include "base/thread.h"
#include "web/filters.h"

extern const Embedded PAGE_FILES[];

typedef struct {
    Arena *arena;
    json_t *rows; /* NULL if it failed */
    Err err;
} Outcome;

typedef struct {
    const Project *project;
    const Dashboard *dashboard;
    const json_t *values;
    Outcome *outcomes;
} Work;

static bool run_tile(void *context, size_t index, int worker, Err *err) {
    (void)worker;
    Work *w = context;
    Outcome *o = &w->outcomes[index];
    if (!tile_rows(o->arena, w->project, w->dashboard, &w->dashboard->tiles.items[index], w->values,
                   0, &o->rows, &o->err))
        o->rows = NULL;
    return cancel_check(err);
}

static bool run_tiles(Arena *a, Work *w, json_t *results, Report *out, Err *err) {
    size_t count = w->dashboard->tiles.len;
    w->outcomes = NEW_ARRAY(a, Outcome, count);
    for (size_t i = 0; i < count; i++) w->outcomes[i].arena = arena_child(a);
    TRY(parallel_for(count, QUERY_MOST_AT_ONCE, run_tile, w, err));
    for (Outcome *o = w->outcomes; o < w->outcomes + count; o++) {
        json_array_append_new(results, o->rows
                                           ? json_pack("{sO}", "data", o->rows)
                                           : json_pack("{so}", "error", query_error_json(&o->err)));
        if (!o->rows) PUSH(a, &out->failures, o->err);
    }
    return true;
}

static const char *page_file(const char *name) { return embedded_find(PAGE_FILES, name)->start; }

static Bytes page_html(Arena *a, const json_t *data) {
    const char *nonce = random_hex(a, 32);
    Buf html = {.arena = a};
    buf_fmt(&html,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'nonce-%s'; style-src 'nonce-%s'; font-src data:; base-uri 'none'; "
            "form-action 'none'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>Report</title>\n<style nonce=\"%s\">%s</style>\n"
            "<body><noscript>Open this file in a browser to see the report.</noscript>\n",
            nonce, nonce, nonce, page_file("report.css"));
    /* With no "<" in it, no value can end the element. */
    buf_fmt(&html, "<script type=\"application/json\" id=\"report\">%s</script>\n",
            str_replace(a, json_text(a, data), "<", "\\u003c"));
    buf_fmt(&html, "<script nonce=\"%s\">%s</script>\n</html>\n", nonce, page_file("report.js"));
    return buf_bytes(&html);
}

bool report_make(Arena *a, Lake *lake, const Dashboard *d, const json_t *values, Report *out,
                 Err *err) {
    *out = (Report){0};
    EACH (filter, d->filters)
        TRY(filter_parameters(a, filter, json_get_text(values, filter->name), &(Parameters){0},
                              err));
    json_t *results = json_array();
    json_t *data = json_keep(a, json_pack("{sO so so ss}", "dashboard", dashboard_json(a, lake, d),
                                          "values", json_deep_copy(values), "results", results,
                                          "made", calendar_iso(a, os_now())));
    TRY(run_tiles(a, &(Work){lake_project(lake), d, values}, results, out, err));
    out->html = page_html(a, data);
    return true;
}
