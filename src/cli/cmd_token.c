#include "base/calendar.h"
#include "cli/grid.h"
#include "cli/new_token.h"
#include "cli/term.h"
#include "web/tokens.h"

#include <stdio.h>

static bool check_pattern(const char *pattern, Err *err) {
    const char *dot = strchr(pattern, '.');
    if (dot && dot != pattern && dot[1]) return true;
    err_set(err, ERR_USAGE, "option \"--read\" takes SCHEMA.NAME, not \"%s\"", pattern);
    err_hint(err, "A * stands for any text, as in 'gold.*' or '*.*'.");
    return false;
}

static bool warn_of_unmatched(const Args *args, StrList patterns, Err *err) {
    Lake *lake;
    TRY(args_open_lake(args, false, &lake, err));
    EACH (pattern, patterns) {
        TableNames names;
        Grant alone = {.kind = GRANT_READER, .reads = {pattern, 1}};
        TRY(grant_list_tables(args->arena, &alone, lake, &names, err));
        if (!names.len) term_status(STYLE_WARN, "Warning", "\"%s\" matches no table yet", *pattern);
    }
    return true;
}

static bool add(const Args *args, const char *folder, Err *err) {
    Grant grant = {
        .kind = GRANT_READER, .name = args->operands.items[1], .reads = args_list(args, "read")};
    const char *text;
    if (!grant.reads.len) {
        err_set(err, ERR_USAGE, "a token needs \"--read\"");
        err_hint(err, "Name its tables, as in --read 'gold.*'.");
        return false;
    }
    EACH (pattern, grant.reads) TRY(check_pattern(*pattern, err));
    if (!warn_of_unmatched(args, grant.reads, err)) {
        TRY(!args_has(args, "env") && err->kind != ERR_CANCELLED);
        term_status(STYLE_DIM, "Note", "the patterns were not compared with any tables: %s",
                    err->msg);
    }
    TRY(new_token(args, folder, grant, &text, err));
    puts(text);
    return true;
}

static const char *allowed_text(Arena *a, const Grant *grant) {
    if (grant->kind == GRANT_READER) return strs_join(a, grant->reads, ", ");
    Buf text = {.arena = a};
    const char *name;
    json_t *value;
    buf_str(&text, grant->dashboard);
    json_object_foreach (grant->filters, name, value)
        buf_fmt(&text, " %s=%s", name, json_get_text(grant->filters, name));
    return buf_text(&text);
}

static bool list(const Args *args, const char *folder, Err *err) {
    Arena *a = args->arena;
    StoredTokens tokens;
    TRY(tokens_list(a, folder, &tokens, err));
    Grid grid = {str_split(a, "name,kind,allows,expires", ',')};
    json_t *all = json_keep(a, json_array());
    EACH (token, tokens) {
        const Grant *g = &token->grant;
        bool is_current = grant_is_current(g);
        json_t *json = grant_to_json(a, g);
        json_object_set_new(json, "created", json_string(calendar_iso(a, token->created)));
        json_object_set_new(json, "expired", json_boolean(!is_current));
        json_array_append_new(all, json);
        const char *cells[] = {g->name, grant_kind_name(g->kind), allowed_text(a, g),
                               is_current ? expiry_text(a, g) : "expired"};
        PUSH(a, &grid.rows, arena_copy(a, cells, sizeof cells));
    }
    if (args_has(args, "json"))
        term_print_json(json_pack("{sO}", "tokens", all));
    else if (tokens.len)
        grid_print(a, &grid);
    else
        term_status(STYLE_DIM, "None", "\"tarn token add\" and \"tarn share\" make tokens");
    return true;
}

static bool revoke(const Args *args, const char *folder, Err *err) {
    TRY(token_revoke(args->arena, folder, args->operands.items[1], err));
    term_status(STYLE_GOOD, "Revoked", "%s", args->operands.items[1]);
    return true;
}

/* Tokens belong to the project's folder, so none of this needs an environment or its secrets. */
static bool token(Args *args, Err *err) {
    static const struct {
        const char *verb;
        size_t operands;
        bool (*run)(const Args *args, const char *folder, Err *err);
    } VERBS[] = {{"add", 2, add}, {"list", 1, list}, {"revoke", 2, revoke}};
    ProjectOptions options = args_project_options(args);
    const Project *unused;
    TRY(project_is_here() || project_load(args->arena, &options, &unused, err));
    args->suits_bigquery = true;
    for (size_t i = 0; i < COUNT(VERBS); i++)
        if (str_eq(args->operands.items[0], VERBS[i].verb) &&
            args->operands.len == VERBS[i].operands)
            return VERBS[i].run(args, options.folder, err);
    return fail(err, ERR_USAGE, "\"tarn token\" takes \"add NAME\", \"list\" or \"revoke NAME\"");
}

static const Option OPTIONS[] = {
    {"read", "PATTERN", "with add: tables that it may read, such as 'gold.*'; may be repeated"},
    {.include = EXPIRY_OPTIONS},
    {"json", NULL, "with list: print them as JSON"},
    {.include = PROJECT_OPTIONS},
    {0},
};

const Command CMD_TOKEN = {"token",
                           "add|list|revoke [NAME]",
                           1,
                           2,
                           GROUP_SERVE,
                           "make, list or revoke tokens that read only some tables",
                           "tarn token add ana --read 'gold.*' --expires 90d",
                           OPTIONS,
                           token};
