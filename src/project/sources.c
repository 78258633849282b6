#include "base/wildcard.h"
#include "os/fs.h"
#include "os/os.h"
#include "os/program.h"
#include "project/api.h"
#include "project/definition.h"
#include "project/lines.h"
#include "project/loader.h"

enum { DEFAULT_EVERY_MS = 5000, LEAST_EVERY_MS = 100 };

/* Indexed by SourceMode and Duplicates. */
static const char *const MODES[] = {"append", "overwrite", "snapshot", NULL};
static const char *const DUPLICATES[] = {"block", "skip", "load", NULL};
static const char *const DRIFTS[] = {"extend", "fail", NULL};

const YamlKey PLUGIN_KEYS[] = {
    {"before", KEY_TEXTS, "plugins to run on each file as it was read"},
    {"after", KEY_TEXTS, "plugins to run after those"},
    {0},
};

static const YamlKey STREAM_KEYS[] = {
    {"every", KEY_DURATION, "how often a stream commits a batch (default: 5s)"},
    {"listen", KEY_BOOL, "accept senders at the tcp:// address, in place of connecting to it"},
    {"retain", KEY_DURATION, "how long a stream's rows are kept"},
    {"startAt", KEY_TEXT, "where to start in a Kafka topic that has not been read before"},
    {"kafka", KEY_TEXT_MAP, "librdkafka's own settings"},
    {0},
};

const YamlKey SOURCE_KEYS[] = {
    {"from", KEY_TEXTS,
     "files, globs, folders, s3:// or https:// addresses, postgres://, mysql:// or sqlite:PATH, tcp://host:port, kafka://broker/topic, or - for standard input"},
    {"command", KEY_TEXTS,
     "in place of \"from\": a program and its arguments, whose output is the file"},
    {"schema", KEY_TEXT, "the table's schema (default: bronze)"},
    {"name", KEY_TEXT, "the table's name (default: this file's)"},
    {"description", KEY_TEXT, "what the table holds"},
    {"tags", KEY_TEXTS, "names to select the source by"},
    {"disabled", KEY_BOOL, "do not load the source"},
    {"protected", KEY_BOOL, "never rebuild the table"},
    {"mode", KEY_CHOICE,
     "append adds new files, overwrite mirrors the files, snapshot keeps every delivery", MODES},
    {"duplicates", KEY_CHOICE, "what to do with a copy of a loaded file (default: block)",
     DUPLICATES},
    {"onSchemaChange", KEY_CHOICE, "what to do when columns differ (default: extend)", DRIFTS},
    {"normalizeNames", KEY_BOOL, "make column names lower case with underscores (default: true)"},
    {"select", KEY_ANY,
     "a SELECT over \"input\", applied to each file or batch; or one per engine"},
    {"plugins", KEY_ANY, "names in plugins/, as a list or under \"before\" and \"after\"",
     .keys = PLUGIN_KEYS},
    {.keys = API_KEYS},
    {.keys = DATABASE_KEYS},
    {.keys = READ_OPTION_KEYS},
    {.keys = TABLE_KEYS},
    {.keys = STREAM_KEYS},
    {0},
};

static bool is_connection(const char *from) {
    return str_eq(from, "-") || str_starts(from, "tcp://") || str_starts(from, "kafka://");
}

static bool read_from(Arena *a, const Yaml *map, Source *s, Err *err) {
    const Yaml *node = yaml_get(map, "from");
    StrList given = yaml_texts(a, map, "from");
    TRY(database_source_parse(a, map, &s->database, err));
    if (yaml_get(map, "command"))
        return !node || yaml_fail(node, err, "a source has \"from\" or \"command\", not both");
    if (!node) return yaml_fail(map, err, "key \"from\" is missing");
    if (s->database && s->mode == MODE_APPEND) s->mode = MODE_OVERWRITE;
    if (s->database) return true;
    if (!given.len || strs_has(given, "")) return yaml_fail(node, err, "\"from\" is empty");
    EACH (from, given) {
        if (is_connection(*from) != is_connection(given.items[0]))
            return yaml_fail(node, err, "one source cannot read both files and a connection");
        PUSH(a, &s->from, path_is_url(*from) ? *from : str_replace(a, *from, "\\", "/"));
    }
    return true;
}

/* Fails if the key is given where it would do nothing. */
static bool only_if(bool applies, const Yaml *map, const char *key, const char *what, Err *err) {
    const Yaml *node = yaml_get(map, key);
    return applies || !node || yaml_fail(node, err, "\"%s\" applies only to %s", key, what);
}

static bool read_stream(const Yaml *map, Source *s, Err *err) {
    const char *from = s->from.len ? s->from.items[0] : "";
    s->is_stream = yaml_get(map, "every") || is_connection(from);
    TRY(only_if(s->from.len, map, "every", "a source with \"from\"", err) &&
        only_if(!is_connection(from), map, "records", "files", err) &&
        only_if(s->is_stream, map, "retain", "a stream", err) &&
        only_if(str_starts(from, "tcp://"), map, "listen", "a tcp:// stream", err) &&
        only_if(str_starts(from, "kafka://"), map, "kafka", "a kafka:// stream", err) &&
        only_if(s->is_stream, map, "startAt", "a stream", err) &&
        only_if(!is_connection(from) || s->mode == MODE_APPEND, map, "mode", "files", err));
    if (!s->is_stream) return true;
    s->listen = yaml_bool(map, "listen", false);
    s->every_ms = yaml_millis(map, "every", DEFAULT_EVERY_MS);
    s->retain_ms = yaml_millis(map, "retain", 0);
    s->start_at = yaml_text(map, "startAt", NULL);
    s->kafka = yaml_get(map, "kafka");
    return s->every_ms >= LEAST_EVERY_MS ||
           yaml_fail(yaml_get(map, "every"), err, "\"every\" must be at least 100ms");
}

static bool read_command(Arena *a, const Yaml *map, Action *action, Err *err) {
    const Yaml *node = yaml_get(map, "command");
    StrList argv = yaml_texts(a, map, "command");
    if (!node) return true;
    if (node->kind != YAML_LIST || !argv.len || !*argv.items[0]) {
        (void)yaml_fail(node, err, "\"command\" must be a list of a program and its arguments");
        err_hint(err, "For example: [%s, fetch.py]. For a shell, write [%s, %s, \"...\"].",
                 OS_NAMES.python, path_name(OS_NAMES.shell), OS_NAMES.shell_option);
        return false;
    }
    Program program = {argv, .text = strs_join(a, argv, " ")};
    action->command = arena_copy(a, &program, sizeof program);
    return true;
}

static bool read_plugins(Arena *a, const Yaml *map, Source *s, Err *err) {
    const Yaml *node = yaml_get(map, "plugins");
    if (!node) return true;
    if (node->kind != YAML_MAP) {
        static const YamlKey AS_LIST[] = {{"plugins", KEY_TEXTS}, {0}};
        Yaml alone = {.kind = YAML_MAP};
        PUSH(a, &alone.children, *node);
        s->plugins_before = yaml_texts(a, map, "plugins");
        return yaml_check(&alone, AS_LIST, err);
    }
    s->plugins_before = yaml_texts(a, node, "before");
    s->plugins_after = yaml_texts(a, node, "after");
    return yaml_check(node, PLUGIN_KEYS, err);
}

/* As written, since as numbers 1.50 and 1.5 would be the same. */
static json_t *written(const Yaml *node) {
    if (node->text) return json_from_text(node->text);
    json_t *parts = json_array();
    EACH (child, node->children) {
        if (child->key) json_array_append_new(parts, json_from_text(child->key));
        json_array_append_new(parts, written(child));
    }
    return parts;
}

static void add_read_options(json_t *settings, const Yaml *map, const YamlKey *keys) {
    for (const YamlKey *key = keys; key->name || key->keys; key++) {
        const Yaml *node = key->name ? yaml_get(map, key->name) : NULL;
        if (node) json_object_set_new(settings, key->name, written(node));
        if (!key->name) add_read_options(settings, map, key->keys);
    }
}

static void define(Loader *l, const Yaml *map, const Action *action, Source *s) {
    json_t *settings =
        json_pack("{sb so so so}", "normalizeNames", s->normalize_names, "select",
                  json_from_text(action->query.text), "before", json_from_texts(s->plugins_before),
                  "after", json_from_texts(s->plugins_after));
    add_read_options(settings, map, READ_OPTION_KEYS);
    if (s->database && s->database->query)
        json_object_set_new(settings, "query", json_from_text(s->database->query));
    double sample = l->project->env.sample_percent;
    if (action->sample_by && sample > 0)
        json_object_set_new(settings, "sample",
                            json_pack("[of]", json_from_text(action->sample_by), sample));
    s->definition = definition_text(l->arena, json_keep(l->arena, settings));
    json_object_del(settings, "columns");
    json_object_del(settings, "badRows");
    s->shaping = definition_text(l->arena, settings);
}

static const YamlKey SELECT_KEYS[] = {
    {"duckdb", KEY_TEXT, "the SELECT in DuckDB's dialect", .required = true},
    {"spark", KEY_TEXT, "the SELECT in Spark's dialect", .required = true},
    {0},
};

static bool read_select(Loader *l, const Yaml *map, Action *action, Err *err) {
    const Yaml *node = yaml_get(map, "select");
    if (!node) return true;
    if (node->kind == YAML_MAP) {
        TRY(yaml_check(node, SELECT_KEYS, err));
        node = yaml_get(node, ENGINE_NAMES[action->engine]);
    }
    if (!node || node->kind != YAML_SCALAR)
        return yaml_fail(yaml_get(map, "select"), err,
                         "\"select\" must be a text, or a map with one for each engine");
    char *sql = str_trim(l->arena, node->text);
    if (str_ends(sql, ";")) sql[strlen(sql) - 1] = 0;
    action->query = sql_trusted(sql);
    origin_note(l->arena, l->tree, action, (Statement){.sql = sql, .near_line = node->text_line});
    return *sql || yaml_fail(node, err, "\"select\" is empty");
}

static bool load_source(Loader *l, const char *file, Err *err) {
    Arena *a = l->arena;
    Yaml *map;
    TRY(loader_read_yaml(l, file, &map, err));
    TRY(yaml_substitute(a, map, l->project->env.vars, err) && yaml_check(map, SOURCE_KEYS, err));

    Source *s = NEW(a, Source);
    s->mode = (SourceMode)yaml_choice(map, "mode", MODES, MODE_APPEND);
    s->duplicates = (Duplicates)yaml_choice(map, "duplicates", DUPLICATES, DUPLICATES_BLOCK);
    s->normalize_names = yaml_bool(map, "normalizeNames", true);
    TRY(read_from(a, map, s, err) && read_stream(map, s, err) && read_plugins(a, map, s, err));
    TRY(read_options_parse(a, map, &s->read, err));
    TRY(api_parse(a, map, s->from, &s->read, &s->api, err));

    TableName plain = {yaml_text(map, "schema", "bronze"),
                       yaml_text(map, "name", path_stem(a, file))};
    Action *action =
        loader_add_action(l, ACTION_SOURCE, plain, environment_name(a, &l->project->env, plain));
    const Yaml *named = yaml_get(map, yaml_get(map, "name") ? "name" : "schema");
    action->source = s;
    action->file = file;
    action->line = named ? named->line : map->line;
    action->description = yaml_text(map, "description", NULL);
    action->tags = yaml_texts(a, map, "tags");
    action->disabled = yaml_bool(map, "disabled", false);
    action->is_protected = yaml_bool(map, "protected", false);
    action->on_schema_change =
        yaml_choice(map, "onSchemaChange", DRIFTS, 0) ? DRIFT_FAIL : DRIFT_EXTEND;
    TRY(table_settings_parse(l, map, action, err) && read_command(a, map, action, err));
    if (s->database ||
        (s->from.len && is_connection(s->from.items[0]))) { /* tarn reads its rows itself */
        if (action->engine == ENGINE_SPARK && yaml_get(map, "engine"))
            return yaml_fail(yaml_get(map, "engine"), err,
                             "only a source of files can run on Spark");
        action->engine = ENGINE_DUCKDB;
    }
    TRY(read_select(l, map, action, err));
    define(l, map, action, s);
    return true;
}

/* The parts of an absolute path or pattern, with each ".." applied. */
static StrList path_parts(Arena *a, const char *path) {
    StrList all = str_split(a, path_key(a, path_absolute(a, path)), '/'), parts = {0};
    EACH (part, all) {
        if (str_eq(*part, ".."))
            parts.len -= parts.len > 0;
        else if (**part && !str_eq(*part, "."))
            PUSH(a, &parts, *part);
    }
    return parts;
}

/* Whether a pattern, from part `at` on, can lead into the table's folder or its quarantine's. */
static bool leads_to_table(Arena *a, StrList pattern, size_t at, TableName table) {
    if (at == pattern.len || str_eq(pattern.items[at], "**")) return true;
    table = (TableName){path_key(a, table.schema), path_key(a, table.name)};
    TRY(wildcard_matches(pattern.items[at++], table.schema));
    return at == pattern.len || wildcard_matches(pattern.items[at], table.name) ||
           wildcard_matches(pattern.items[at], str_fmt(a, "%s_quarantine", table.name));
}

Actions source_lake_inputs(Arena *a, const Loader *l, const Action *action) {
    Actions found = {0};
    if (!action->source) return found;
    StrList lake = path_parts(a, l->project->env.lake);
    EACH (from, action->source->from) {
        StrList parts = path_parts(a, path_join(a, l->project->folder, *from));
        if (parts.len < lake.len || !strs_eq(lake, (StrList){parts.items, lake.len})) continue;
        EACH (other, l->actions)
            if (leads_to_table(a, parts, lake.len, (*other)->name)) PUSH(a, &found, *other);
    }
    return found;
}

bool sources_load(Loader *l, Err *err) {
    StrList files = {0};
    TRY(tree_list(l->tree, "sources", &files, err));
    EACH (file, files) {
        const char *extension = path_extension(*file);
        if (str_eq_nocase(extension, ".yaml") || str_eq_nocase(extension, ".yml"))
            TRY(load_source(l, *file, err));
    }
    return true;
}
