#include "serve/workflow.h"

#include "base/wildcard.h"
#include "os/fs.h"
#include "os/os.h"
#include "os/program.h"
#include "os/secret.h"
#include "project/tree.h"

enum {
    MOST_NAME_BYTES = 100,
    MOST_RETRIES = 100,
    LEAST_INTERVAL_MS = 100,
    DEFAULT_SETTLE_MS = 10000,
    DEFAULT_EVERY_MS = 60000,
    DEFAULT_WAIT_MS = 3600000,
    DEFAULT_RETRY_DELAY_MS = 30000,
};

static const char *const TRIGGER_NAMES[] = {"cron", "event", "pubsub", "files", NULL};
static const char *const SENSOR_NAMES[] = {"sql", "file", "command", NULL};
static const char *const PERIOD_NAMES[] = {"hour", "day", "week", "month", NULL};

static const YamlKey TRIGGER_KEYS[] = {
    {"cron", KEY_TEXT, "minute, hour, day of the month, month and day of the week"},
    {"event", KEY_TEXT, "the name of an event from the API or from tarn trigger"},
    {"pubsub", KEY_TEXT, "a subscription, as projects/PROJECT/subscriptions/NAME"},
    {"files", KEY_TEXT, "a folder or pattern in which new or changed files start a run"},
    {"timezone", KEY_TEXT, "for cron, in place of the workflow's"},
    {"tokenCommand", KEY_TEXTS, "for pubsub: a command that prints an access token"},
    {"settle", KEY_DURATION, "for files: how long they must have stopped growing (default: 10s)"},
    {0},
};

static const YamlKey SENSOR_KEYS[] = {
    {"sql", KEY_TEXT, "a query of one value, which has to be true"},
    {"file", KEY_TEXT, "a file or pattern, which has to exist"},
    {"command", KEY_TEXTS, "a shell command, or a list of arguments, which has to exit with 0"},
    {"every", KEY_DURATION, "the time between polls (default: 1m)"},
    {"timeout", KEY_DURATION, "how long to wait (default: 1h)"},
    {0},
};

static const YamlKey RUN_KEYS[] = {
    {"select", KEY_TEXTS, "patterns, as for tarn run -s"},
    {"actions", KEY_TEXTS, "only these actions"},
    {"tags", KEY_TEXTS, "only actions with one of these tags"},
    {"includeDeps", KEY_BOOL, "and all that they depend on"},
    {"includeDependents", KEY_BOOL, "and all that depends on them"},
    {"fullRefresh", KEY_BOOL, "rebuild from nothing"},
    {"env", KEY_TEXT, "the environment, in place of the server's"},
    {"vars", KEY_TEXT_MAP, "project variables to set"},
    {0},
};

static const YamlKey COMMAND_KEYS[] = {
    {"command", KEY_TEXTS, "a shell command, or a list of arguments", .required = true},
    {"timeout", KEY_DURATION, "stop a try that takes longer"},
    {"retries", KEY_COUNT, "how many times to try it again, within the run"},
    {"retryDelay", KEY_DURATION, "before the first retry; it doubles each time (default: 30s)"},
    {0},
};

const YamlKey WORKFLOW_KEYS[] = {
    {"description", KEY_TEXT, "what it is for"},
    {"disabled", KEY_BOOL, "start it only by hand; its events wait"},
    {"on", KEY_OBJECTS, "what starts it", .keys = TRIGGER_KEYS},
    {"timezone", KEY_TEXT, "of cron and oncePer, such as Europe/Berlin (default: UTC)"},
    {"waitFor", KEY_OBJECT, "what has to be true before it runs", .keys = SENSOR_KEYS},
    {"oncePer", KEY_CHOICE, "after a success, skip the rest of this period", PERIOD_NAMES},
    {"run", KEY_OBJECT, "what to build (default: everything)", .keys = RUN_KEYS},
    {"before", KEY_ANY, "a list of commands to run first; nothing is built unless all succeed"},
    {"after", KEY_ANY, "a list of commands to run once all else has succeeded"},
    {"retries", KEY_COUNT, "how many times to try a failed run again"},
    {"retryDelay", KEY_DURATION, "before the first retry; it doubles each time (default: 30s)"},
    {"timeout", KEY_DURATION, "stop a run that takes longer"},
    {"notify", KEY_TEXT, "a webhook to tell of failures, recoveries and stale tables"},
    {0},
};

const char *trigger_kind_name(TriggerKind kind) { return TRIGGER_NAMES[kind]; }

const char *sensor_kind_name(SensorKind kind) { return kind ? SENSOR_NAMES[kind - 1] : NULL; }

const char *period_name(Period period) { return period ? PERIOD_NAMES[period - 1] : NULL; }

static bool is_name(const char *text) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    size_t len = strlen(text);
    return len && len <= MOST_NAME_BYTES && strspn(text, allowed) == len && !strchr("-.", *text);
}

static bool fail_name(const char *kind, const char *name, const char *file, int line, Err *err) {
    err_set(err, ERR_USAGE, "\"%s\" cannot be the name of %s", name, kind);
    err_hint(err, "Use up to 100 letters, digits, \"_\", \"-\" and \".\".");
    return err_at(err, file, line);
}

/* Exactly one of `names` must be a key of `map`. */
static bool one_of(const Yaml *map, const char *const *names, const char *problem, int *which,
                   Err *err) {
    int count = 0;
    for (int i = 0; names[i]; i++) {
        if (!yaml_get(map, names[i])) continue;
        *which = i;
        count++;
    }
    return count == 1 || yaml_fail(map, err, "%s", problem);
}

static bool read_interval(const Yaml *map, const char *key, int64_t otherwise, int64_t *out,
                          Err *err) {
    const int64_t year = INT64_C(366) * 86400000;
    const Yaml *node = yaml_get(map, key);
    *out = yaml_millis(map, key, otherwise);
    return !node || (*out >= LEAST_INTERVAL_MS && *out <= year) ||
           yaml_fail(node, err, "\"%s\" must be from 100ms to 366d", key);
}

static bool read_zone(Arena *a, const Yaml *map, const Zone **zone, Err *err) {
    const Yaml *node = yaml_get(map, "timezone");
    return !node || zone_open(a, node->text, zone, err) || err_at(err, node->file, node->line);
}

/* One text is for the shell; a list is the arguments as they are. */
static StrList read_command(Arena *a, const Yaml *map, const char *key) {
    const Yaml *node = yaml_get(map, key);
    if (!node || node->kind == YAML_LIST) return yaml_texts(a, map, key);
    StrList argv = {0};
    PUSH(a, &argv, OS_NAMES.shell);
    PUSH(a, &argv, OS_NAMES.shell_option);
    PUSH(a, &argv, node->text);
    return argv;
}

static bool check_trigger(const Yaml *map, const Trigger *t, Err *err) {
    static const char *const own_keys[] = {"timezone", "", "tokenCommand", "settle"};
    for (size_t kind = 0; kind < COUNT(own_keys); kind++) {
        const Yaml *node = yaml_get(map, own_keys[kind]);
        if (node && kind != t->kind)
            return yaml_fail(node, err, "\"%s\" goes with \"%s\"", node->key, TRIGGER_NAMES[kind]);
    }
    if (t->kind == TRIGGER_EVENT && !is_name(t->value))
        return fail_name("an event", t->value, map->file, map->line, err);
    if (t->kind == TRIGGER_PUBSUB && (!wildcard_matches("projects/?*/subscriptions/?*", t->value) ||
                                      wildcard_matches("*/*/*/*/*", t->value)))
        return yaml_fail(map, err,
                         "\"pubsub\" must be projects/PROJECT/subscriptions/NAME, not \"%s\"",
                         t->value);
    bool is_watchable = *t->value && !str_eq(t->value, "-") &&
                        (!path_is_url(t->value) || str_starts(t->value, "s3://"));
    return t->kind != TRIGGER_FILES || is_watchable ||
           yaml_fail(map, err, "\"files\" must be on a disk or on S3");
}

static bool read_trigger(Arena *a, const Yaml *map, const Zone *zone, Trigger *t, Err *err) {
    int kind;
    TRY(one_of(map, TRIGGER_NAMES,
               "each item of \"on\" needs exactly one of cron, event, pubsub and files", &kind,
               err));
    *t = (Trigger){(TriggerKind)kind, yaml_text(map, TRIGGER_NAMES[kind], ""),
                   .token_command = read_command(a, map, "tokenCommand")};
    if (kind == TRIGGER_FILES && !path_is_url(t->value))
        t->value = str_replace(a, t->value, "\\", "/");
    TRY(check_trigger(map, t, err));
    if (kind == TRIGGER_CRON)
        return read_zone(a, map, &zone, err) &&
               (cron_parse(a, t->value, zone, &t->cron, err) || err_at(err, map->file, map->line));
    t->event = kind == TRIGGER_EVENT
                   ? t->value
                   : str_fmt(a, "%s:%s", TRIGGER_NAMES[kind], secret_redact(a, t->value));
    return read_interval(map, "settle", DEFAULT_SETTLE_MS, &t->settle_ms, err);
}

static bool read_sensor(Arena *a, const Yaml *map, Sensor *s, Err *err) {
    int kind;
    if (!map) return true;
    TRY(one_of(map, SENSOR_NAMES, "\"waitFor\" needs exactly one of sql, file and command", &kind,
               err));
    const char *key = SENSOR_NAMES[kind];
    *s = (Sensor){(SensorKind)(kind + 1), strs_join(a, yaml_texts(a, map, key), " "),
                  read_command(a, map, "command"), .line = yaml_get(map, key)->line};
    if (!*s->value) return yaml_fail(yaml_get(map, key), err, "\"%s\" is empty", key);
    if (s->kind == SENSOR_FILE && !path_is_url(s->value))
        s->value = str_replace(a, s->value, "\\", "/");
    return read_interval(map, "every", DEFAULT_EVERY_MS, &s->every_ms, err) &&
           read_interval(map, "timeout", DEFAULT_WAIT_MS, &s->timeout_ms, err);
}

/* What `run` holds goes on a command line, which other users can see and which splits at commas. */
static bool check_arguments(Arena *a, const Yaml *node, Err *err) {
    EACH (child, node->children) TRY(check_arguments(a, child, err));
    if (node->kind == YAML_LIST && !node->children.len)
        return yaml_fail(node, err, "\"%s\" is empty, which would choose every action", node->key);
    if (node->kind != YAML_SCALAR) return true;
    bool is_secret = !str_eq(secret_redact(a, node->text), node->text);
    if (!is_secret && !strchr(node->text, ',')) return true;
    err_set(err, ERR_USAGE, "a value under \"run\" cannot hold %s",
            is_secret ? "a secret" : "a comma");
    err_hint(err, "Write several names as a list, and set such a variable in tarn.yaml.");
    return err_at(err, node->file, node->line);
}

static bool read_run(Arena *a, const Yaml *map, Workflow *w, Err *err) {
    if (!map) return true;
    TRY(check_arguments(a, map, err));
    w->run_line = map->line;
    w->run = (RunRequest){{yaml_texts(a, map, "actions"), yaml_texts(a, map, "tags"),
                           yaml_texts(a, map, "select"), yaml_bool(map, "includeDeps", false),
                           yaml_bool(map, "includeDependents", false)},
                          yaml_bool(map, "fullRefresh", false),
                          yaml_text(map, "env", NULL)};
    const Yaml *vars = yaml_get(map, "vars");
    if (vars)
        EACH (var, vars->children) PUSH(a, &w->run.vars, str_fmt(a, "%s=%s", var->key, var->text));
    return true;
}

static bool read_tries(const Yaml *map, int64_t *retries, int64_t *delay_ms, int64_t *timeout_ms,
                       Err *err) {
    *retries = yaml_count(map, "retries", 0);
    if (*retries > MOST_RETRIES)
        return yaml_fail(yaml_get(map, "retries"), err, "\"retries\" must be at most 100");
    return read_interval(map, "retryDelay", DEFAULT_RETRY_DELAY_MS, delay_ms, err) &&
           read_interval(map, "timeout", 0, timeout_ms, err);
}

/* An item is a map with COMMAND_KEYS, or just what that would have under "command". */
static bool read_program(Arena *a, const Yaml *item, Program *out, Err *err) {
    Yaml map = *item, command = *item;
    if (item->kind != YAML_MAP) {
        command.key = "command";
        map = (Yaml){YAML_MAP, .children = {&command, 1}, .file = item->file, .line = item->line};
    }
    TRY(yaml_check(&map, COMMAND_KEYS, err));
    out->argv = read_command(a, &map, "command");
    out->text = str_trim(a, strs_join(a, yaml_texts(a, &map, "command"), " "));
    if (!*out->text) return yaml_fail(item, err, "the command is empty");
    return read_tries(&map, &out->retries, &out->retry_delay_ms, &out->timeout_ms, err);
}

static bool read_commands(Arena *a, const Yaml *list, const Workflow *w, Actions *out, Err *err) {
    if (!list) return true;
    if (list->kind != YAML_LIST)
        return yaml_fail(list, err, "\"%s\" must be a list of commands", list->key);
    EACH (item, list->children) {
        Program *program = NEW(a, Program);
        TRY(read_program(a, item, program, err));
        PUSH(a, &program->env, str_fmt(a, "TARN_WORKFLOW=%s", w->name));
        Action *action = NEW(a, Action);
        *action = (Action){.kind = ACTION_COMMAND,
                           .label = str_fmt(a, "%s-%zu", list->key, out->len + 1),
                           .file = w->file,
                           .command = program,
                           .line = item->line};
        PUSH(a, out, action);
    }
    return true;
}

static bool read_limits(const Yaml *map, bool notifies, Workflow *w, Err *err) {
    w->notify = yaml_text(map, "notify", NULL);
    if (notifies && w->notify && !str_starts(w->notify, "https://") &&
        !str_starts(w->notify, "http://"))
        return yaml_fail(yaml_get(map, "notify"), err, "\"notify\" must be an http or https URL");
    return read_tries(map, &w->retries, &w->retry_delay_ms, &w->timeout_ms, err);
}

static bool read_workflow(Arena *a, Yaml *map, const json_t *vars, bool notifies, Workflow *w,
                          Err *err) {
    EACH (node, map->children)
        if (notifies || !str_eq(node->key, "notify")) TRY(yaml_substitute(a, node, vars, err));
    TRY(yaml_check(map, WORKFLOW_KEYS, err));
    if (!map->children.len) return yaml_fail(map, err, "workflow \"%s\" is empty", w->name);
    w->description = yaml_text(map, "description", NULL);
    w->disabled = yaml_bool(map, "disabled", false);
    w->once_per = (Period)(yaml_choice(map, "oncePer", PERIOD_NAMES, -1) + 1);
    TRY(zone_open(a, "UTC", &w->zone, err) && read_zone(a, map, &w->zone, err));
    const Yaml *on = yaml_get(map, "on");
    for (size_t i = 0; on && i < on->children.len; i++) {
        Trigger trigger;
        TRY(read_trigger(a, &on->children.items[i], w->zone, &trigger, err));
        PUSH(a, &w->triggers, trigger);
        /* So that oncePer turns over at the same midnight as a schedule that names its own zone. */
        if (trigger.cron.zone && !yaml_get(map, "timezone") && on->children.len == 1)
            w->zone = trigger.cron.zone;
    }
    TRY(read_commands(a, yaml_get(map, "before"), w, &w->before, err) &&
        read_commands(a, yaml_get(map, "after"), w, &w->after, err));
    return read_sensor(a, yaml_get(map, "waitFor"), &w->sensor, err) &&
           read_run(a, yaml_get(map, "run"), w, err) && read_limits(map, notifies, w, err);
}

static bool check_name(Workflows earlier, const Workflow *w, Err *err) {
    if (!is_name(w->name)) return fail_name("a workflow", w->name, w->file, 0, err);
    EACH (other, earlier) {
        if (!str_eq_nocase(other->name, w->name)) continue;
        err_set(err, ERR_USAGE, "workflow \"%s\" is also defined by %s", w->name, other->file);
        return err_at(err, w->file, 0);
    }
    return true;
}

bool workflows_load(Arena *a, const Project *project, const char *copy, bool notifies,
                    Workflows *out, Err *err) {
    const char *ref = project->env.git_ref;
    Tree *tree = tree_of_folder(a, project->folder, copy);
    StrList files = {0};
    *out = (Workflows){0};
    if (ref) TRY(tree_of_commit(a, project->folder, ref, &tree, err));
    TRY(tree_list(tree, "workflows", &files, err));
    EACH (file, files) {
        const char *extension = path_extension(*file), *text;
        if (!str_eq_nocase(extension, ".yaml") && !str_eq_nocase(extension, ".yml")) continue;
        Workflow w = {path_stem(a, *file), *file};
        Yaml *map;
        TRY(check_name(*out, &w, err) && tree_read(tree, *file, &text, err) &&
            yaml_parse(a, bytes_of(text), *file, &map, err) &&
            read_workflow(a, map, project->env.vars, notifies, &w, err));
        PUSH(a, out, w);
    }
    return true;
}
