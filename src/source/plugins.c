#include "source/plugins.h"

#include "base/embed.h"
#include "db/scan.h"
#include "os/fs.h"
#include "os/hash.h"
#include "os/os.h"
#include "os/process.h"
#include "source/profile.h"
#include "sql/statement.h"

extern const Embedded PLUGIN_HOST[];

static bool refuse_missing(Arena *a, const char *folder, const char *name, Err *err) {
    FileInfos files = {0};
    StrList names = {0};
    TRY(fs_list(a, path_join(a, folder, "plugins"), &files, err) || err->kind == ERR_MISSING);
    EACH (file, files) PUSH(a, &names, path_stem(a, file->name));
    const char *nearest = strs_nearest(names, name);
    err_set(err, ERR_USAGE, "plugin \"%s\" does not exist", name);
    if (nearest)
        err_hint(err, "Did you mean \"%s\"?", nearest);
    else
        err_hint(err, "Add plugins/%s.sql or plugins/%s.py in \"%s\".", name, name, folder);
    return false;
}

static bool find_plugin(Arena *a, const char *folder, const char *name, Plugin *out, Err *err) {
    bool is_whole = str_ends(name, ".py") || str_ends(name, ".sql");
    const char *const extensions[] = {".sql", ".py"};
    *out = (Plugin){0};
    for (size_t i = 0; i < COUNT(extensions); i++) {
        const char *file = str_fmt(a, "plugins/%s%s", name, is_whole ? "" : extensions[i]);
        if (!str_ends(file, extensions[i]) || !fs_exists(path_join(a, folder, file))) continue;
        if (out->file)
            return fail(err, ERR_USAGE, "plugin \"%s\" is both \"%s\" and \"%s\"", name, out->file,
                        file);
        Bytes text;
        TRY(fs_read(a, path_join(a, folder, file), &text, err));
        *out = (Plugin){file, text.data + (str_starts(text.data, "\xef\xbb\xbf") ? 3 : 0),
                        str_ends(file, ".py")};
    }
    return out->file || refuse_missing(a, folder, name, err);
}

bool plugins_find(Arena *a, const char *folder, StrList names, Plugins *out, Err *err) {
    *out = (Plugins){folder};
    EACH (name, names) {
        Plugin plugin;
        TRY(find_plugin(a, folder, *name, &plugin, err));
        PUSH(a, &out->steps, plugin);
    }
    return true;
}

/* Adds the files in plugins/ whose names `text` holds, which covers every way to import one. */
static bool add_mentioned(Arena *a, const char *folder, FileInfos files, const char *text,
                          StrList *parts, Err *err) {
    EACH (file, files) {
        if (!file->name || !str_ends(file->name, ".py") || !strstr(text, path_stem(a, file->name)))
            continue;
        Bytes helper;
        TRY(fs_read(a, path_join(a, folder, file->name), &helper, err));
        file->name = NULL;
        PUSH(a, parts, helper.data);
        TRY(add_mentioned(a, folder, files, helper.data, parts, err));
    }
    return true;
}

bool plugins_fingerprint(Arena *a, const Plugins *plugins, const char **out, Err *err) {
    const char *folder = path_join(a, plugins->folder, "plugins");
    StrList parts = {0};
    EACH (plugin, plugins->steps) {
        FileInfos files;
        PUSH(a, &parts, plugin->text);
        if (plugin->is_python)
            TRY(fs_list(a, folder, &files, err) &&
                add_mentioned(a, folder, files, plugin->text, &parts, err));
    }
    /* A checkout that changes line ends has not edited anything. */
    *out = hash_bytes(a, bytes_of(str_replace(a, strs_join(a, parts, "\f"), "\r\n", "\n")));
    return true;
}

static int count_lines(const char *text, const char *end) {
    int lines = 0;
    for (; text < end; text++) lines += *text == '\n';
    return lines;
}

static bool refuse_twins(const Plugin *plugin, Schema schema, Err *err) {
    for (size_t i = 0; i < schema.len; i++) {
        if (schema_find(schema, schema.items[i].name) == (int)i) continue;
        err_set(err, ERR_INPUT, "the plugin gives two columns called \"%s\"", schema.items[i].name);
        return err_at(err, plugin->file, 0);
    }
    return true;
}

static bool apply_sql(Arena *a, Conn *conn, const Plugin *plugin, Shape *piece, Err *err) {
    Sql text = sql_trusted(plugin->text);
    Statements statements = statements_parse(a, DIALECT_DUCKDB, (SqlList){&text, 1});
    if (statements.len != 1) {
        err_set(err, ERR_INPUT, "a plugin is one SELECT over `input`, not %s",
                str_plural(a, (int64_t)statements.len, "statement"));
        return err_at(err, plugin->file, 0);
    }
    Sql own = statements.items[0].sql,
        head = sql_fmt(a, "WITH input AS (%S\n) SELECT * FROM (", piece->select);
    if (conn_describe(conn, a, sql_fmt(a, "%S%S\n)", head, own), piece, err))
        return refuse_twins(plugin, piece->schema, err);
    int64_t line = err->line - count_lines(head.text, strchr(head.text, 0));
    err->line = 0;
    err_drop_excerpt(err);
    return err_at(err, plugin->file, line > 0 ? line + statements.items[0].first_line - 1 : 0);
}

/* The host describes a failure in a file, since the plugin may print anything. */
static bool fail_python(Arena *a, const char *problem_path, const ProcessResult *result, Err *err) {
    Bytes text;
    json_t *problem;
    const char *detail = result->errors.data;
    if (fs_read(a, problem_path, &text, err) &&
        json_parse(a, text, "the plugin's report", &problem, err)) {
        err_set(err, ERR_INPUT, "%s", json_get_text(problem, "message"));
        err_hint(err, "%s", json_get_text(problem, "hint"));
        if (json_get_text(problem, "file"))
            err_locate(err, json_get_text(problem, "file"), json_get_int(problem, "line"));
        detail = json_get_text(problem, "detail");
    } else {
        err_set(err, ERR_INPUT, "Python ended with status %d before the plugins had finished",
                result->status);
    }
    /* The end of a traceback says most. */
    while (strlen(detail) >= sizeof err->detail && strchr(detail, '\n'))
        detail = strchr(detail, '\n') + 1;
    err_detail(err, "%s", detail);
    return false;
}

static bool run_host(Arena *a, const char *project, const char *scratch, json_t *job, Err *err) {
    const char *host = path_join(a, scratch, "host.py"),
               *job_path = path_join(a, scratch, "job.json"),
               *problem = path_join(a, scratch, "problem.json"),
               *done = path_join(a, scratch, "done"), *python = path_join(a, scratch, "python");
    json_object_set_new(job, "python", json_from_text(python));
    json_object_set_new(job, "problem", json_from_text(problem));
    json_object_set_new(job, "done", json_from_text(done));
    TRY(fs_write(host, embedded_bytes(PLUGIN_HOST), err) &&
        fs_write(job_path, bytes_of(json_text(a, job)), err));
    const char *argv[] = {os_env("TARN_PYTHON") ? os_env("TARN_PYTHON") : OS_NAMES.python, "-B",
                          host, job_path, "installed"};
    ProcessResult result;
    if (!process_run(a, &(ProcessSpec){{argv, COUNT(argv) - 1}, project}, &result, err)) {
        if (err->kind == ERR_MISSING)
            err_hint(err, "A Python plugin needs %s on PATH, or its path in TARN_PYTHON.",
                     OS_NAMES.python);
        return false;
    }
    if (fs_exists(python)) {
        Bytes path;
        TRY(fs_read(a, python, &path, err));
        argv[0] = path.data;
        TRY(process_run(a, &(ProcessSpec){{argv, COUNT(argv)}, project}, &result, err));
    }
    return fs_exists(done) || fail_python(a, problem, &result, err);
}

/* One process takes every piece through a run of plugins, since starting pandas is slow. */
static bool apply_python(Arena *a, Conn *conn, const Plugins *plugins, StrList files, Pieces pieces,
                         StrList names, Err *err) {
    StrList paths;
    TRY(pieces_paths(a, conn, pieces.len, &paths, err));
    json_t *tasks = json_keep(a, json_array());
    for (size_t i = 0; i < pieces.len; i++) {
        TRY(pieces_write(conn, (Pieces){&pieces.items[i], 1}, paths.items[i], err));
        json_array_append_new(tasks,
                              json_pack("{so so}", "path", json_from_text(paths.items[i]), "name",
                                        json_from_text(names.len ? names.items[i] : NULL)));
    }
    json_t *job =
        json_keep(a, json_pack("{so sO so}", "plugins", json_from_texts(files), "pieces", tasks,
                               "categories", json_from_texts(plugins->categories)));
    TRY(run_host(a, plugins->folder, path_folder(a, paths.items[0]), job, err));
    for (size_t i = 0; i < pieces.len; i++)
        TRY(conn_describe(conn, a, scan_parquet(a, paths.items[i]), &pieces.items[i], err));
    return true;
}

bool plugins_apply(Arena *a, Conn *conn, const Plugins *plugins, Pieces pieces, StrList names,
                   Err *err) {
    const Plugin *steps = plugins->steps.items;
    for (size_t at = 0; at < plugins->steps.len && pieces.len;) {
        StrList python = {0};
        for (; at < plugins->steps.len && steps[at].is_python; at++)
            PUSH(a, &python, steps[at].file);
        if (python.len) {
            TRY(apply_python(a, conn, plugins, python, pieces, names, err));
            continue;
        }
        for (size_t i = 0; i < pieces.len; i++) {
            if (apply_sql(a, conn, &steps[at], &pieces.items[i], err)) continue;
            if (names.len) err_context(err, "%s", names.items[i]);
            return false;
        }
        at++;
    }
    return true;
}

bool plugins_convert(Arena *a, Conn *conn, StrList before, StrList after, bool narrow, Shape *rows,
                     Err *err) {
    const char *here = path_absolute(a, ".");
    Plugins first, last;
    Pieces all = {rows, 1};
    TRY(plugins_find(a, here, before, &first, err) && plugins_find(a, here, after, &last, err));
    TRY(plugins_apply(a, conn, &first, all, (StrList){0}, err));
    TRY(plugins_apply(a, conn, &last, all, (StrList){0}, err));
    if (!narrow || !after.len) return true;
    /* Only now, or a plugin's arithmetic would overflow in the narrow types. */
    Profile profile;
    TRY(pieces_store(a, conn, all, rows, err) &&
        profile_measure(a, conn, rows, false, &profile, err));
    *rows = profile_narrow(a, &profile, rows);
    return true;
}
