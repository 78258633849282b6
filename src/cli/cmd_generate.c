#include "cli/completion.h"
#include "cli/help.h"
#include "dashboard/dashboard.h"
#include "format/yaml/yaml_schema.h"
#include "project/keys.h"
#include "serve/workflow.h"

#include <stdio.h>

/* Each has a function that writes it, or is the schema of some keys. */
static const struct {
    const char *name;
    const char *(*write)(Arena *a);
    const YamlKey *keys;
} PRODUCTS[] = {
    {"man", help_man_page},
    {"bash", completion_bash},
    {"zsh", completion_zsh},
    {"powershell", completion_powershell},
    {"project-schema", .keys = PROJECT_KEYS},
    {"source-schema", .keys = SOURCE_KEYS},
    {"workflow-schema", .keys = WORKFLOW_KEYS},
    {"dashboard-schema", .keys = DASHBOARD_KEYS},
};

static const char *schema_text(Arena *a, const char *name, const YamlKey *keys) {
    const char *title = str_fmt(a, "tarn %.*s", (int)strcspn(name, "-"), name);
    return json_pretty(a, json_keep(a, yaml_schema(title, keys)));
}

static bool generate(Args *args, Err *err) {
    Arena *a = args->arena;
    const char *name = args->operands.items[0];
    StrList known = {0};
    for (size_t i = 0; i < COUNT(PRODUCTS); i++) {
        PUSH(a, &known, PRODUCTS[i].name);
        if (!str_eq(name, PRODUCTS[i].name)) continue;
        fputs(PRODUCTS[i].write ? PRODUCTS[i].write(a) : schema_text(a, name, PRODUCTS[i].keys),
              stdout);
        return true;
    }
    err_set(err, ERR_USAGE, "cannot generate \"%s\"", name);
    err_hint(err, "Choose one of %s.", strs_join(a, known, ", "));
    return false;
}

const Command CMD_GENERATE = {"generate",
                              "man|bash|zsh|powershell|{project,source,workflow,dashboard}-schema",
                              1,
                              1,
                              GROUP_BUILD,
                              "print the man page, shell completion, or a JSON Schema for editors",
                              "tarn generate source-schema > source.schema.json",
                              NULL,
                              generate};
