#include "cli/dashboard_args.h"
#include "cli/new_token.h"
#include "cli/term.h"
#include "os/hash.h"
#include "web/granted_dashboard.h"

#include <stdio.h>

static bool read_url(const Args *args, const char **out, Err *err) {
    const char *url = args_text(args, "url");
    if (!url) url = "http://127.0.0.1:8276";
    if ((!str_starts(url, "http://") && !str_starts(url, "https://")) || strpbrk(url, "#? "))
        return fail(err, ERR_USAGE, "option \"--url\" takes an address such as %s, not \"%s\"",
                    "https://tarn.example.com", url);
    *out = str_ends(url, "/") ? url : str_fmt(args->arena, "%s/", url);
    return true;
}

/* Says what the link's holder will not see. */
static bool check_filters(Arena *a, const Dashboard *whole, json_t *values, Err *err) {
    Dashboard shown = *whole;
    shown.tiles.items = arena_copy(a, whole->tiles.items, whole->tiles.len * sizeof(Tile));
    TRY(dashboard_fix_filters(a, &shown, values, err));
    if (!shown.tiles.len) {
        err_set(err, ERR_USAGE, "no tile of dashboard \"%s\" uses all of those filters",
                whole->name);
        err_hint(err, "A link shows only tiles whose SQL has each filter's $NAME.");
        return false;
    }
    size_t next = 0;
    EACH (tile, whole->tiles) {
        if (next < shown.tiles.len && shown.tiles.items[next].yaml == tile->yaml)
            next++;
        else
            term_status(STYLE_WARN, "Left out", "tile %td, \"%s\", which does not use every filter",
                        tile - whole->tiles.items + 1, yaml_text(tile->yaml, "title", ""));
    }
    return true;
}

static bool share(Args *args, Err *err) {
    Arena *a = args->arena;
    Lake *lake;
    Dashboard dashboard;
    const char *url, *text;
    Grant grant = {.kind = GRANT_LINK, .name = args_text(args, "name")};
    TRY(read_url(args, &url, err) && args_open_lake(args, false, &lake, err));
    TRY(args_dashboard(args, lake_project(lake), &dashboard, &grant.filters, err));
    TRY(check_filters(a, &dashboard, grant.filters, err));
    grant.dashboard = dashboard.name;
    if (!grant.name) grant.name = str_fmt(a, "link-%s", random_hex(a, 8));
    TRY(new_token(args, lake_project(lake)->folder, grant, &text, err));
    printf("%s#share=%s\n", url, text);
    return true;
}

static const Option OPTIONS[] = {
    {"filter", "NAME=VALUE", "fix one of the dashboard's filters; may be repeated"},
    {.include = EXPIRY_OPTIONS},
    {"name", "NAME", "what \"tarn token list\" and \"revoke\" call it (default: a random one)"},
    {"url", "URL", "where its holder reaches the server (default: http://127.0.0.1:8276)"},
    {.include = PROJECT_OPTIONS},
    {0},
};

const Command CMD_SHARE = {"share",
                           "DASHBOARD",
                           1,
                           1,
                           GROUP_SERVE,
                           "print a link that opens only one live dashboard",
                           "tarn share trips --filter zone=132 --expires 7d",
                           OPTIONS,
                           share};
