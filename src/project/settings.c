#include "os/fs.h"
#include "project/bigquery.h"

#define SETTINGS_FILE "tarn.yaml"
#define DEFAULT_SCHEMA "models"
#define DEFAULT_KEEP_RUNS_MS (INT64_C(30) * 24 * 3600 * 1000)

const char *const ENGINE_NAMES[] = {"duckdb", "spark", NULL};
/* BigQuery keeps the tables too, so it is chosen for a whole environment and never for one model.
 */
static const char *const PLACE_ENGINES[] = {"duckdb", "spark", "bigquery", NULL};
static const char *const DIALECT_NAMES[] = {"duckdb", "googlesql", NULL};

static const YamlKey SPARK_KEYS[] = {
    {"remote", KEY_TEXT, "the Spark Connect server, as sc://host:port"},
    {"conf", KEY_TEXT_MAP, "Spark's own settings, for the session"},
    {"targetPartitions", KEY_COUNT, "how many tasks write a table"},
    {"shufflePartitions", KEY_COUNT, "spark.sql.shuffle.partitions"},
    {"maxPartitionBytes", KEY_TEXT, "spark.sql.files.maxPartitionBytes, such as 128MB"},
    {"timeout", KEY_DURATION, "cancel an action that takes longer"},
    {"retryFor", KEY_DURATION, "how long to keep trying a server that has stopped answering"},
    {0},
};

/* What the project sets, and an environment may set otherwise. */
static const YamlKey PLACE_KEYS[] = {
    {"lake", KEY_TEXT, "where tables are kept: a folder, or s3://bucket/prefix (default: lake)"},
    {"engine", KEY_CHOICE, "what runs the SQL (default: duckdb)", PLACE_ENGINES},
    {"bigquery", KEY_OBJECT, "the Google project that runs the jobs", .keys = BIGQUERY_KEYS},
    {"spark", KEY_OBJECT, "the Spark cluster", .keys = SPARK_KEYS},
    {"vars", KEY_TEXT_MAP, "variables, for ${var:NAME} and dataform.projectConfig.vars"},
    {0},
};

static const YamlKey ENVIRONMENT_KEYS[] = {
    {.keys = PLACE_KEYS},
    {"schemaSuffix", KEY_TEXT, "added, after an underscore, to every schema that is built"},
    {"tablePrefix", KEY_TEXT, "put, with an underscore, before the name of every table"},
    {"sample", KEY_TEXT, "the share of rows to keep in tables that have sampleBy, such as 1%"},
    {"defer", KEY_TEXT, "the environment to read tables from that this one has not built"},
    {"gitRef", KEY_TEXT, "use the project as committed on this branch, tag or commit"},
    {0},
};

const YamlKey PROJECT_KEYS[] = {
    {.keys = PLACE_KEYS},
    {"dialect", KEY_CHOICE,
     "googlesql, if models are in BigQuery's SQL (default: the engine's own)", DIALECT_NAMES},
    {"standIns", KEY_TEXTS, "in GoogleSQL, a CREATE FUNCTION for each that is defined elsewhere"},
    {"defaultSchema", KEY_TEXT, "the schema of a model that names none (default: models)"},
    {"keepRuns", KEY_DURATION, "how long logs, artifacts and history are kept (default: 30d)"},
    {"defaultEnv", KEY_TEXT, "the environment to use without --env"},
    {"environments", KEY_NAMED, "separate places to build the project", .keys = ENVIRONMENT_KEYS},
    {0},
};

/* The settings files of one tree, as written. */
typedef struct {
    Yaml *root; /* tarn.yaml; NULL if there is none */
    const Yaml *dataform;
    bool is_legacy; /* dataform.json */
} Files;

bool loader_read_yaml(Loader *l, const char *file, Yaml **out, Err *err) {
    const char *text;
    return tree_read(l->tree, file, &text, err) &&
           yaml_parse(l->arena, bytes_of(text), file, out, err);
}

static bool read_files(Loader *l, Files *files, Err *err) {
    *files = (Files){.is_legacy = !tree_has_file(l->tree, "workflow_settings.yaml")};
    const char *name = files->is_legacy ? "dataform.json" : "workflow_settings.yaml";
    Yaml *dataform = NULL;
    if (tree_has_file(l->tree, name)) TRY(loader_read_yaml(l, name, &dataform, err));
    files->dataform = dataform;
    return !tree_has_file(l->tree, SETTINGS_FILE) ||
           loader_read_yaml(l, SETTINGS_FILE, &files->root, err);
}

static const char *dataform_text(const Files *files, const char *key, const char *legacy_key) {
    const char *text = yaml_text(files->dataform, files->is_legacy ? legacy_key : key, "");
    return *text ? text : NULL;
}

static Yaml *member(const Yaml *map, const char *key) {
    if (!map) return NULL;
    EACH (child, map->children)
        if (str_eq(child->key, key)) return child;
    return NULL;
}

static Yaml *environment_node(const Files *files, const char *name) {
    return name ? member(member(files->root, "environments"), name) : NULL;
}

static StrList environment_names(Loader *l, const Files *files) {
    StrList names = {0};
    const Yaml *all = yaml_get(files->root, "environments");
    if (all)
        EACH (node, all->children) PUSH(l->arena, &names, node->key);
    return names;
}

/* `at` is where the name was written, or NULL for the command line. */
static bool fail_environment(Loader *l, const Files *files, const char *name, const Yaml *at,
                             Err *err) {
    StrList known = environment_names(l, files);
    err_set(err, ERR_USAGE, "there is no environment \"%s\"", name);
    if (known.len)
        err_hint(err, "The environments are %s.", strs_join(l->arena, known, ", "));
    else
        err_hint(err, "Add it under \"environments\" in tarn.yaml.");
    return at ? err_at(err, at->file, at->line) : false;
}

static bool choose_environment(Loader *l, const Files *files, const char **name, Err *err) {
    Yaml *given = member(files->root, "defaultEnv");
    const Yaml *all = yaml_get(files->root, "environments");
    *name = l->options->env;
    if (*name)
        return environment_node(files, *name) || fail_environment(l, files, *name, NULL, err);
    if (given && given->kind == YAML_SCALAR) {
        TRY(yaml_substitute(l->arena, given, NULL, err));
        *name = given->text;
        return environment_node(files, *name) || fail_environment(l, files, *name, given, err);
    }
    if (!all || !all->children.len) return true;
    err_set(err, ERR_USAGE, "there are environments, but no \"defaultEnv\"");
    err_hint(err, "Choose %s with --env, or add a line such as \"defaultEnv: %s\" to tarn.yaml.",
             strs_join(l->arena, environment_names(l, files), " or "), all->children.items[0].key);
    return err_at(err, all->file, all->line);
}

static bool add_given_vars(Loader *l, json_t *vars, Err *err) {
    EACH (given, l->options->vars) {
        const char *equals = strchr(*given, '=');
        if (!equals || equals == *given)
            return fail(err, ERR_USAGE, "option \"--vars\" takes NAME=VALUE, not \"%s\"", *given);
        json_object_set_new(vars, str_slice(l->arena, *given, (size_t)(equals - *given)),
                            json_from_text(equals + 1));
    }
    return true;
}

/* A variable that a later level sets is not looked at, so its secret need not be set. */
static bool add_vars(Loader *l, const Yaml *map, bool substitute, json_t *vars, Err *err) {
    const Yaml *given = yaml_get(map, "vars");
    if (!given) return true;
    EACH (node, given->children) {
        if (!node->key || !node->text || json_object_get(vars, node->key)) continue;
        Yaml value = *node;
        const Environment *onlooker = l->options->seen_from;
        if (substitute && !yaml_substitute(l->arena, &value, vars, err)) {
            TRY(onlooker);
            value.text = json_get_text(onlooker->vars, node->key);
        }
        if (value.text) json_object_set_new(vars, node->key, json_from_text(value.text));
    }
    return true;
}

static Yaml copy_of(Arena *a, const Yaml *node) {
    Yaml copy = *node;
    copy.children = (__typeof__(copy.children)){0};
    EACH (child, node->children) PUSH(a, &copy.children, copy_of(a, child));
    return copy;
}

/* Puts the members of `over` in place of those of `map`, and merges maps. */
static void overlay(Arena *a, Yaml *map, const Yaml *over) {
    if (!over) return;
    EACH (node, over->children) {
        if (node->kind == YAML_NULL) continue;
        Yaml *old = member(map, node->key);
        if (old && old->kind == YAML_MAP && node->kind == YAML_MAP)
            overlay(a, old, node);
        else if (old)
            *old = copy_of(a, node);
        else
            PUSH(a, &map->children, copy_of(a, node));
    }
}

/* Values are checked once they are substituted, so here those that wait for that are set aside. */
static void blank_placeholders(Yaml *node) {
    if (node->kind == YAML_SCALAR && strstr(node->text, "${")) node->kind = YAML_NULL;
    EACH (child, node->children) blank_placeholders(child);
}

static bool check_keys(Loader *l, const Files *files, Err *err) {
    if (!files->root) return true;
    Yaml copy = copy_of(l->arena, files->root);
    blank_placeholders(&copy);
    return yaml_check(&copy, PROJECT_KEYS, err);
}

/* The project's settings under the environment's. Only the secrets of these need be set, and with
 * `only_place` only those that say where the tables are. */
static bool effective_settings(Loader *l, const Files *files, const char *name, const json_t *vars,
                               bool only_place, Yaml *out, Err *err) {
    static const YamlKey KEYS[] = {{.keys = ENVIRONMENT_KEYS}, {.keys = PROJECT_KEYS}, {0}};
    Yaml all = {.kind = YAML_MAP};
    overlay(l->arena, &all, files->root);
    overlay(l->arena, &all, environment_node(files, name));
    *out = (Yaml){.kind = YAML_MAP};
    EACH (node, all.children) {
        bool is_place = str_eq(node->key, "lake") || str_eq(node->key, "schemaSuffix") ||
                        str_eq(node->key, "tablePrefix");
        bool is_read_elsewhere = str_eq(node->key, "environments") || str_eq(node->key, "vars") ||
                                 str_eq(node->key, "defaultEnv");
        if (l->options->seen_from && str_among(node->key, "spark bigquery")) continue;
        if (only_place ? is_place : !is_read_elsewhere) PUSH(l->arena, &out->children, *node);
    }
    return yaml_substitute(l->arena, out, vars, err) && yaml_check(out, KEYS, err);
}

static const char *first_given(const char *text, const char *otherwise) {
    text = text ? text : otherwise;
    return text && *text ? text : NULL;
}

static bool set_place(Loader *l, const Files *files, const Yaml *settings, Environment *env,
                      Err *err) {
    const char *lake = yaml_text(settings, "lake", "lake");
    if (!*lake || (path_is_url(lake) && !str_starts(lake, "s3://")))
        return yaml_fail(yaml_get(settings, "lake"), err,
                         "\"lake\" must be a folder or s3://bucket/prefix, not \"%s\"", lake);
    lake = path_is_url(lake) ? lake : str_replace(l->arena, lake, "\\", "/");
    env->lake = path_absolute(l->arena, path_join(l->arena, l->project->folder, lake));
    env->schema_suffix = first_given(yaml_text(settings, "schemaSuffix", NULL),
                                     dataform_text(files, "datasetSuffix", "schemaSuffix"));
    env->table_prefix = first_given(yaml_text(settings, "tablePrefix", NULL),
                                    dataform_text(files, "namePrefix", "tablePrefix"));
    return true;
}

static bool set_sample(const Yaml *settings, Environment *env, Err *err) {
    const Yaml *node = yaml_get(settings, "sample");
    Allowance share;
    if (!node) return true;
    if (!allowance_parse(node->text, &share) || !share.percent || share.amount <= 0)
        return yaml_fail(node, err, "\"sample\" must be a percentage above 0, not \"%s\"",
                         node->text);
    env->sample_percent = share.amount < 100 ? share.amount : 0;
    return true;
}

static bool names_bigquery(const Yaml *engine) {
    return engine && str_eq_nocase(engine->text, "bigquery");
}

/* The other environment's "bigquery", with what this one says otherwise. */
static bool defer_to_bigquery(Loader *l, const Files *files, const Yaml *node, Environment *other,
                              Err *err) {
    Yaml all = {.kind = YAML_MAP}, *own = environment_node(files, l->project->env.name);
    Yaml settings = {.kind = YAML_MAP, .file = node->file, .line = node->line};
    overlay(l->arena, &all, files->root);
    overlay(l->arena, &all, environment_node(files, other->name));
    EACH (child, all.children)
        if (str_among(child->key, "bigquery schemaSuffix tablePrefix"))
            PUSH(l->arena, &settings.children, *child);
    const Yaml *given = member(own, "bigquery");
    if (given) overlay(l->arena, &settings, &(Yaml){.children = {(Yaml *)given, 1}});
    return yaml_substitute(l->arena, &settings, other->vars, err) &&
           yaml_check(&settings, ENVIRONMENT_KEYS, err) &&
           set_place(l, files, &settings, other, err) &&
           bigquery_defer(l, &settings, files->dataform, node, other, err);
}

static bool set_defer(Loader *l, const Files *files, const Yaml *node, Err *err) {
    Environment *other = NEW(l->arena, Environment);
    const Environment *env = &l->project->env;
    if (!environment_node(files, node->text))
        return fail_environment(l, files, node->text, node, err);
    *other = (Environment){.name = node->text, .vars = json_keep(l->arena, json_object())};
    /* Its variables may be its own secrets, which this environment need not have. */
    Err unset;
    if (!add_vars(l, environment_node(files, node->text), true, other->vars, &unset) ||
        !add_vars(l, files->root, true, other->vars, &unset) ||
        !add_vars(l, files->dataform, false, other->vars, &unset))
        json_object_clear(other->vars);
    const Yaml *engine = member(environment_node(files, node->text), "engine");
    if (names_bigquery(engine ? engine : member(files->root, "engine")))
        return defer_to_bigquery(l, files, node, other, err);
    Yaml settings;
    TRY(effective_settings(l, files, node->text, other->vars, true, &settings, err));
    TRY(set_place(l, files, &settings, other, err));
    l->project->defer = other;
    if (!str_eq(env->lake, other->lake) || !str_eq(env->schema_suffix, other->schema_suffix) ||
        !str_eq(env->table_prefix, other->table_prefix))
        return true;
    err_set(err, ERR_USAGE,
            "environment \"%s\" would write to the tables of \"%s\", to which it defers", env->name,
            other->name);
    err_hint(err, "Give it a \"schemaSuffix\" or a \"lake\" of its own.");
    return err_at(err, node->file, node->line);
}

/* Only the environment that builds the project's own tables writes exports where they are named. */
static const char *export_folder(Loader *l, const Yaml *node) {
    const char *name = l->project->env.name, *suffix = first_given(l->options->schema_suffix, NULL);
    if (suffix) return name ? str_fmt(l->arena, "%s_%s", name, suffix) : suffix;
    bool is_apart =
        yaml_get(node, "lake") || yaml_get(node, "schemaSuffix") || yaml_get(node, "tablePrefix");
    return is_apart ? name : NULL;
}

static void set_overrides(Loader *l, json_t *own_vars) {
    const Project *p = l->project;
    json_t *to = l->overrides;
    json_object_set(to, "vars", own_vars);
    if (p->env.schema_suffix || l->options->schema_suffix)
        json_object_set_new(to, "schemaSuffix", json_from_text(p->env.schema_suffix));
    if (p->env.table_prefix)
        json_object_set_new(to, "tablePrefix", json_from_text(p->env.table_prefix));
    if (!p->is_bigquery)
        json_object_set_new(to, "defaultSchema", json_from_text(p->default_schema));
}

static bool set_dialect(Loader *l, const Files *files, const Yaml *settings, Err *err) {
    const Yaml *dialect = yaml_get(settings, "dialect");
    l->stand_ins = yaml_get(settings, "standIns");
    bool on_bigquery = names_bigquery(yaml_get(settings, "engine"));
    if (dialect && l->engine != ENGINE_DUCKDB)
        return yaml_fail(dialect, err, "dialect \"%s\" does not run on Spark", dialect->text);
    bool is_google = yaml_choice(settings, "dialect", DIALECT_NAMES, on_bigquery);
    if (dialect && on_bigquery && !is_google)
        return yaml_fail(dialect, err, "dialect \"%s\" does not run on BigQuery", dialect->text);
    if (files->root && !is_google)
        return !l->stand_ins ||
               yaml_fail(l->stand_ins, err, "\"standIns\" needs \"dialect: googlesql\"");
    l->project->google = l->google = NEW(l->arena, GoogleProject);
    l->google->home = first_given(json_get_text(l->overrides, "defaultDatabase"),
                                  dataform_text(files, "defaultProject", "defaultDatabase"));
    l->google->suffix = first_given(json_get_text(l->overrides, "databaseSuffix"),
                                    dataform_text(files, "projectSuffix", "databaseSuffix"));
    return !on_bigquery || bigquery_settings_read(l, settings, files->dataform, err);
}

static bool apply_settings(Loader *l, const Files *files, Err *err) {
    Project *p = l->project;
    Environment *env = &p->env;
    const Yaml *node = environment_node(files, env->name);
    json_t *own_vars = json_keep(l->arena, json_object());
    TRY(add_given_vars(l, own_vars, err) && add_vars(l, node, true, own_vars, err) &&
        add_vars(l, files->root, true, own_vars, err));
    env->vars = json_keep(l->arena, json_copy(own_vars));
    TRY(add_vars(l, files->dataform, false, env->vars, err));

    Yaml settings;
    TRY(effective_settings(l, files, env->name, env->vars, false, &settings, err));
    TRY(set_place(l, files, &settings, env, err) && set_sample(&settings, env, err));
    env->schema_suffix = first_given(l->options->schema_suffix, env->schema_suffix);
    env->table_prefix = first_given(json_get_text(l->overrides, "tablePrefix"), env->table_prefix);
    env->spark = yaml_get(&settings, "spark");
    /* What stays on this machine, such as a unit test, is DuckDB's. */
    l->engine = names_bigquery(yaml_get(&settings, "engine"))
                    ? ENGINE_DUCKDB
                    : (Engine)yaml_choice(&settings, "engine", ENGINE_NAMES, ENGINE_DUCKDB);
    TRY(set_dialect(l, files, &settings, err));
    l->export_folder = export_folder(l, node);
    p->keep_runs_ms = yaml_millis(&settings, "keepRuns", DEFAULT_KEEP_RUNS_MS);
    const char *schema = first_given(yaml_text(&settings, "defaultSchema", NULL),
                                     dataform_text(files, "defaultDataset", "defaultSchema"));
    p->default_schema =
        first_given(json_get_text(l->overrides, "defaultSchema"), schema ? schema : DEFAULT_SCHEMA);
    set_overrides(l, own_vars);
    const Yaml *defer = yaml_get(&settings, "defer");
    return !defer || set_defer(l, files, defer, err);
}

/* The committed settings apply too, so that no edit in the folder reaches the environment. */
static bool switch_to_commit(Loader *l, const Yaml *node, Files *files, Err *err) {
    Environment *env = &l->project->env;
    Yaml ref = *node;
    json_t *vars = json_keep(l->arena, json_object());
    TRY(add_given_vars(l, vars, err) && yaml_substitute(l->arena, &ref, vars, err));
    env->git_ref = ref.text;
    TRY(tree_of_commit(l->arena, l->project->folder, ref.text, &l->tree, err) ||
        err_at(err, node->file, node->line));
    Files committed;
    TRY(read_files(l, &committed, err));
    if (!committed.root)
        return yaml_fail(node, err, "git ref \"%s\" has no tarn.yaml in this folder", ref.text);
    TRY(check_keys(l, &committed, err));
    if (!environment_node(&committed, env->name)) {
        committed.root = files->root;
        PUSH(
            l->arena, &l->project->notices,
            str_fmt(
                l->arena,
                "environment \"%s\" is not yet on git ref \"%s\", so tarn.yaml is read from the folder",
                env->name, ref.text));
    }
    *files = committed;
    return true;
}

bool settings_load(Loader *l, Err *err) {
    Project *p = l->project;
    l->tree = tree_of_folder(l->arena, p->folder, l->options->copy);
    const json_t *given = l->options->dataform;
    l->overrides = json_keep(l->arena, given ? json_deep_copy(given) : json_object());
    Files files;
    TRY(read_files(l, &files, err));
    if (!files.root && !files.dataform) {
        err_set(err, ERR_USAGE, "folder \"%s\" is not a project: it has no tarn.yaml", p->folder);
        err_hint(err, "%s",
                 tree_has_file(l->tree, "tarn.yml")
                     ? "Rename tarn.yml to tarn.yaml."
                     : "Start one here with \"tarn init\", or name another folder with -C.");
        return false;
    }
    StrList sources = {0};
    TRY(tree_list(l->tree, "sources", &sources, err));
    p->is_bigquery = l->options->as_dataform && !files.root && !sources.len;
    TRY(check_keys(l, &files, err) && choose_environment(l, &files, &p->env.name, err));
    const Yaml *ref = yaml_get(environment_node(&files, p->env.name), "gitRef");
    if (ref && !l->options->seen_from) TRY(switch_to_commit(l, ref, &files, err));
    p->environments = environment_names(l, &files);
    return apply_settings(l, &files, err);
}
