#include "tools/dataset.h"

#include "format/text/compress.h"
#include "os/fs.h"
#include "os/hash.h"
#include "source/files/files.h"
#include "source/plugins.h"
#include "tools/dataset_output.h"

static const YamlKey PLUGIN_KEYS[] = {
    {"before", KEY_TEXTS, "plugins to run on each chunk as it was read"},
    {"after", KEY_TEXTS, "plugins to run after narrowing"},
    {0},
};

static const YamlKey CONFIG_KEYS[] = {
    {"name", KEY_TEXT, "the CSV file", .required = true},
    {"compression", KEY_BOOL, "whether to wrap each Parquet file in a 7z archive"},
    {"chunksize", KEY_COUNT, "the rows that a `before` plugin sees at once"},
    {"partition", KEY_BOOL, "whether to write a file per chunk"},
    {"usecols", KEY_TEXTS, "the columns to keep"},
    {"parse_dates", KEY_TEXTS, "the columns that hold times"},
    {"plugins", KEY_OBJECT, .keys = PLUGIN_KEYS},
    {.keys = READ_OPTION_KEYS},
    {0},
};

typedef struct {
    Arena *arena;
    Conn *conn;
    const Yaml *config;
    StrList homes; /* the folders in which data/ and plugins/ are looked for */
    Plugins before, after;
    ReadOptions read;
    RawFiles files;
    Pieces pieces;
    Profile profile;
    Dataset *result;
} Job;

static bool is_config(const char *name) {
    return str_ends(name, ".yml") || str_ends(name, ".yaml");
}

StrList dataset_configs(Arena *a, StrList operands) {
    StrList configs = {0};
    EACH (operand, operands) {
        size_t before = configs.len;
        FileInfos files;
        Err ignored; /* reading it as data will say what is wrong */
        if (!fs_is_folder(*operand)) {
            StrList paths = files_expand(a, (StrList){operand, is_config(*operand)});
            EACH (path, paths) PUSH(a, &configs, *path);
        } else if (fs_list(a, *operand, &files, &ignored)) {
            EACH (file, files)
                if (is_config(file->name) && *file->name != '.' && !file->is_folder)
                    PUSH(a, &configs, path_join(a, *operand, file->name));
        }
        if (configs.len == before) return (StrList){0};
    }
    return configs;
}

static bool find_input(Job *job, Err *err) {
    Arena *a = job->arena;
    const Yaml *name = yaml_get(job->config, "name");
    const char *here = path_absolute(a, ".");
    StrList folders = {0};
    PUSH(a, &folders, job->homes.items[0]);
    EACH (home, job->homes) PUSH(a, &folders, path_join(a, *home, "data"));
    EACH (folder, folders) {
        const char *path = path_join(a, *folder, path_with_slashes(a, name->text));
        if (!fs_exists(path) || fs_is_folder(path)) path = str_fmt(a, "%s.csv", path);
        if (!fs_exists(path)) continue;
        job->result->input = path_relative(here, path);
        return files_gather(a, conn_db(job->conn), (StrList){&path, 1}, NULL, &job->files, err);
    }
    return yaml_fail(name, err, "file \"%s\" is neither beside the config nor in a data folder",
                     name->text);
}

static bool find_plugins(Job *job, const char *key, Plugins *out, Err *err) {
    Arena *a = job->arena;
    const Yaml *lists = yaml_get(job->config, "plugins");
    const char *folder = NULL;
    EACH (home, job->homes)
        if (!folder && fs_is_folder(path_join(a, *home, "plugins"))) folder = *home;
    return plugins_find(a, folder ? folder : path_absolute(a, "."), yaml_texts(a, lists, key), out,
                        err) ||
           err_at(err, job->config->file, lists ? lists->line : 0);
}

static bool load_config(Job *job, const char *path, Err *err) {
    Arena *a = job->arena;
    Bytes text;
    Yaml *config;
    TRY(fs_read(a, path, &text, err) && yaml_parse(a, text, path, &config, err));
    TRY(yaml_check(config, CONFIG_KEYS, err) && read_options_parse(a, config, &job->read, err));
    job->config = config;
    if (job->read.quarantine_bad_rows)
        return yaml_fail(yaml_get(config, "badRows"), err,
                         "only a source has a quarantine for bad rows");
    if (!job->read.sep) job->read.sep = ";";
    if (!job->read.format) job->read.format = FORMAT_CSV;
    if (!job->read.header) job->read.header = HEADER_YES;
    if (!yaml_get(config, "emptyRows")) job->read.keep_empty_rows = true; /* as pandas does */
    const char *beside = path_absolute(a, path_folder(a, path));
    PUSH(a, &job->homes, beside);
    PUSH(a, &job->homes, path_folder(a, beside));
    PUSH(a, &job->homes, path_absolute(a, "."));
    return find_input(job, err) && find_plugins(job, "before", &job->before, err) &&
           find_plugins(job, "after", &job->after, err);
}

/* As in pandas, a column is given by name or by its position from 0. */
static bool pick_columns(const Job *job, const char *key, Schema schema, bool **out, Err *err) {
    Arena *a = job->arena;
    StrList names = yaml_texts(a, job->config, key);
    *out = NEW_ARRAY(a, bool, schema.len);
    EACH (name, names) {
        int64_t at = schema_find(schema, *name);
        if (at < 0 && str_eq_nocase(*name, "false")) continue; /* pandas' own default */
        if ((at >= 0 || str_to_int(*name, &at)) && at >= 0 && at < (int64_t)schema.len) {
            (*out)[at] = true;
            continue;
        }
        const Yaml *node = yaml_get(job->config, key);
        err_set(err, ERR_USAGE, "`%s` names column \"%s\", which \"%s\" does not have", key, *name,
                job->result->input);
        err_hint(err, "Split at \"%s\", its columns are: %s.", job->read.sep,
                 strs_join(a, schema_names(a, schema), ", "));
        return err_at(err, node->file, node->line);
    }
    return true;
}

static bool open_input(Job *job, Shape *out, Err *err) {
    InputSet set;
    TRY(files_open(job->arena, job->conn, job->files, &job->read, NULL, &set, err));
    *out = set.inputs[0].shape;
    job->result->passed_over = set.inputs[0].passed_over;
    return out->schema.len || fail(err, ERR_INPUT, "file \"%s\" is empty", job->result->input);
}

static bool read_input(Job *job, Shape *out, Err *err) {
    Arena *a = job->arena;
    Shape whole;
    bool *used, *times, uses_all = !yaml_texts(a, job->config, "usecols").len;
    TRY(open_input(job, &whole, err));
    TRY(pick_columns(job, "usecols", whole.schema, &used, err) &&
        pick_columns(job, "parse_dates", whole.schema, &times, err));
    /* Told the type, the reader either manages after all or names the line at fault. */
    size_t stated = job->read.columns.len;
    for (size_t i = 0; i < whole.schema.len; i++) {
        TypeKind kind = whole.schema.items[i].type->kind;
        if (times[i] && (kind < TYPE_DATE || kind > TYPE_TIMESTAMPTZ))
            PUSH(a, &job->read.columns,
                 (Field){whole.schema.items[i].name, type_of(TYPE_TIMESTAMP)});
    }
    if (job->read.columns.len > stated) TRY(open_input(job, &whole, err));
    SqlList values = {0};
    *out = (Shape){0};
    for (size_t i = 0; i < whole.schema.len; i++) {
        Field field = whole.schema.items[i];
        if (!uses_all && !used[i]) continue;
        if (times[i] && field.type->kind == TYPE_DATE) field.type = type_of(TYPE_TIMESTAMP);
        PUSH(a, &out->schema, field);
        PUSH(a, &values, sql_fmt(a, "CAST(%I AS %T) AS %I", field.name, field.type, field.name));
    }
    out->select = sql_fmt(a, "SELECT %S FROM (%S\n)", sql_join(a, values, ", "), whole.select);
    return true;
}

static bool apply_plugins(Job *job, const Plugins *plugins, Err *err) {
    StrList names = {0};
    for (size_t i = 0; i < job->pieces.len && job->pieces.len > 1; i++)
        PUSH(job->arena, &names, str_fmt(job->arena, "chunk %zu", i + 1));
    TRY(plugins_apply(job->arena, job->conn, plugins, job->pieces, names, err));
    /* A plugin may give other rows each time, and these are read more than once. */
    if (plugins->steps.len && !plugins->steps.items[plugins->steps.len - 1].is_python)
        EACH (piece, job->pieces)
            TRY(pieces_store(job->arena, job->conn, (Pieces){piece, 1}, piece, err));
    return pieces_unify(job->arena, job->conn, job->pieces, err);
}

/* Measures all rows. Unless they are to stay apart, the pieces become one. */
static bool measure(Job *job, bool apart, Err *err) {
    Shape whole = job->pieces.items[0];
    if (job->pieces.len > 1) TRY(pieces_store(job->arena, job->conn, job->pieces, &whole, err));
    if (!apart) {
        job->pieces.items[0] = whole;
        job->pieces.len = 1;
    }
    return profile_measure(job->arena, job->conn, &whole, true, &job->profile, err);
}

static bool transform(Job *job, Err *err) {
    Arena *a = job->arena;
    Shape input;
    TRY(read_input(job, &input, err));
    job->result->before = input.schema;
    int64_t chunk = yaml_count(job->config, "chunksize", 0);
    bool apart = yaml_bool(job->config, "partition", false);
    if (chunk && (apart || job->before.steps.len))
        TRY(pieces_split(a, job->conn, &input, chunk, &job->pieces, err));
    else
        PUSH(a, &job->pieces, input);
    TRY(apply_plugins(job, &job->before, err) && measure(job, apart, err));
    if (job->after.steps.len) {
        Schema schema = job->pieces.items[0].schema;
        for (size_t i = 0; i < schema.len; i++)
            if (job->profile.columns[i].is_category)
                PUSH(a, &job->after.categories, schema.items[i].name);
        TRY(apply_plugins(job, &job->after, err) && measure(job, apart, err));
    }
    /* Last, since a plugin's arithmetic would overflow in a narrow type. */
    EACH (piece, job->pieces) *piece = profile_narrow(a, &job->profile, piece);
    return true;
}

/* `part` counts from 1; 0 is the one file of a dataset that is not in chunks. */
static const char *parquet_name(Arena *a, const char *stem, size_t part) {
    return part ? str_fmt(a, "%s.%zu.parquet", stem, part) : str_fmt(a, "%s.parquet", stem);
}

static bool write_aside(Job *job, const char *aside, const char *stem, StrList *names, Err *err) {
    Arena *a = job->arena;
    for (size_t i = 0; i < job->pieces.len; i++) {
        const char *name = parquet_name(a, stem,
                                        yaml_bool(job->config, "partition", false) ? i + 1 : 0),
                   *path = path_join(a, aside, name);
        TRY(pieces_write(job->conn, (Pieces){&job->pieces.items[i], 1}, path, err));
        if (yaml_bool(job->config, "compression", true)) {
            name = str_fmt(a, "%s.7z", name);
            TRY(wrap_in_7z(path, path_join(a, aside, name), err) && fs_remove(path, err));
        }
        FileInfo info;
        TRY(fs_stat(path_join(a, aside, name), &info, err));
        job->result->size += info.size;
        PUSH(a, names, name);
    }
    const char *pickle = str_fmt(a, "%s.dtypes.pickle", stem);
    PUSH(a, names, pickle);
    return fs_write(path_join(a, aside, pickle),
                    dtypes_pickle(a, job->result->after, &job->profile), err);
}

/* An earlier run with other settings may have left files that would be read along with these. */
static bool remove_stale(Job *job, const char *folder, const char *stem, StrList names, Err *err) {
    Arena *a = job->arena;
    for (size_t part = 0, found = 1; found || part <= 1; part++) {
        const char *plain = parquet_name(a, stem, part), *const both[] = {
                                                             plain, str_fmt(a, "%s.7z", plain)};
        /* Numbered files beside an unchunked output may belong to STEM.1.csv. */
        if (part && fs_exists(str_fmt(a, "%s/%s.%zu.dtypes.pickle", folder, stem, part))) break;
        found = 0;
        for (size_t i = 0; i < COUNT(both); i++) {
            const char *path = path_join(a, folder, both[i]);
            found += fs_exists(path);
            if (!strs_has(names, both[i]) && !fs_is_folder(path)) TRY(fs_remove(path, err));
        }
    }
    return true;
}

static void remove_aside(void *folder) {
    Err ignored;
    if (!fs_remove(folder, &ignored)) return; /* it is hidden, so nothing reads it */
}

static bool publish(Job *job, const char *folder, StrList taken, Err *err) {
    Arena *a = job->arena;
    const char *input = job->result->input, *stem = path_stem(a, input);
    if (codec_of(input)) stem = path_stem(a, stem);
    if (!folder) folder = path_folder(a, input);
    const char *pickle = path_join(a, folder, str_fmt(a, "%s.dtypes.pickle", stem));
    if (strs_has(taken, pickle) || str_ends(input, ".parquet"))
        return fail(err, ERR_INPUT,
                    "the outputs would replace \"%s/%s.*\", which this command also %s", folder,
                    stem, strs_has(taken, pickle) ? "wrote" : "reads");
    bool is_rerun = fs_exists(pickle);
    StrList names = {0};
    char *aside = str_fmt(a, "%s/.%s.tmp", folder, random_hex(a, 16));
    arena_defer(a, remove_aside, aside);
    TRY(write_aside(job, aside, stem, &names, err));
    TRY(raw_verify(a, job->files.items, err));
    EACH (name, names) {
        PUSH(a, &job->result->outputs, path_join(a, folder, *name));
        TRY(fs_rename(path_join(a, aside, *name), path_join(a, folder, *name), err));
    }
    return !is_rerun || remove_stale(job, folder, stem, names, err);
}

bool dataset_convert(Arena *a, Db *db, const char *config, const char *folder, StrList taken,
                     Dataset *out, Err *err) {
    Job job = {a, .result = out};
    *out = (Dataset){0};
    TRY(db_connect(db, a, &job.conn, err) && load_config(&job, config, err) &&
        transform(&job, err));
    out->input_size = job.files.items[0].size;
    out->rows = job.profile.rows;
    out->after = job.pieces.items[0].schema;
    return publish(&job, folder, taken, err);
}
