#include "cli/table_operands.h"
#include "cli/term.h"
#include "lake/upkeep.h"

#include <stdio.h>

static bool retention(const Args *args, int64_t *millis, Err *err) {
    *millis = str_eq(args_text(args, "retain"), "0") ? 0 : RETAIN_DEFAULT;
    return !*millis || args_millis(args, "retain", millis, err);
}

static void report(Args *args, Arena *a, const char *name, const Vacuumed *v, json_t *result) {
    const Cleaned *c = &v->cleaned;
    bool dry_run = args_has(args, "dry-run");
    json_object_update_new(result,
                           json_pack("{so sI sI ss?}", "files", json_from_texts(c->data_keys),
                                     "log_files", (json_int_t)c->log_files, "bytes",
                                     (json_int_t)c->bytes, "kept_for", v->lagging_reader));
    if (c->data_keys.len || c->log_files)
        term_status(dry_run ? STYLE_WARN : STYLE_GOOD, dry_run ? "To remove" : "Vacuumed",
                    "%s: %s and %s (%s)", name,
                    str_plural(a, (int64_t)c->data_keys.len, "data file"),
                    str_plural(a, c->log_files, "log file"), str_size(a, c->bytes));
    else
        term_status(STYLE_DIM, "Unchanged", "%s: nothing to remove", name);
    if (v->lagging_reader)
        term_detail(str_fmt(a, "Kept what %s has yet to read.", v->lagging_reader));
    if (v->kept_by) term_detail(str_fmt(a, "Kept what its property %s asks for.", v->kept_by));
    if (dry_run && !args_has(args, "json"))
        EACH (key, c->data_keys) puts(text_printable(a, *key));
}

static bool vacuum_table(Args *args, Lake *lake, const LakeEntry *table, json_t *result, Err *err) {
    Arena *a = arena_new();
    int64_t retain_ms;
    Vacuumed vacuumed;
    bool ok =
        retention(args, &retain_ms, err) &&
        upkeep_vacuum(a, lake, table->name, retain_ms, args_has(args, "dry-run"), &vacuumed, err);
    if (ok) report(args, a, name_text(a, table->name), &vacuumed, result);
    arena_free(a);
    return ok;
}

static bool vacuum(Args *args, Err *err) {
    Lake *lake;
    int64_t retain_ms;
    TRY(retention(args, &retain_ms, err));
    args->suits_bigquery = true;
    /* The models say which readers have left the project. If they do not compile, none has. */
    return (args_open_lake(args, true, &lake, err) || args_open_lake(args, false, &lake, err)) &&
           operands_each_table(args, lake_of_sources(lake), vacuum_table, err);
}

static const Option OPTIONS[] = {
    {"retain", "DURATION",
     "keep the versions of this long, such as 12h or 30d (default: as the table says, or 7d)"},
    {"dry-run", NULL, "list the files instead of removing them"},
    {"json", NULL, "print the files as JSON"},
    {.include = PROJECT_OPTIONS},
    {0}};

const Command CMD_VACUUM = {"vacuum",
                            "[TABLE...]",
                            0,
                            -1,
                            GROUP_LAKE,
                            "remove old versions and the files that only they need",
                            "tarn vacuum --retain 30d --dry-run",
                            OPTIONS,
                            vacuum};
