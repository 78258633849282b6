#include "cli/command.h"
#include "cli/term.h"
#include "os/hash.h"
#include "os/os.h"
#include "os/secret.h"
#include "project/googlesql.h"
#include "serve/scheduler.h"
#include "web/api.h"
#include "web/api_explore.h"
#include "web/page.h"
#include "web/postgres/listener.h"

#include <stdio.h>

enum { DEFAULT_PORT = 8276, MOST_PORT = 65535, DEFAULT_JOBS = 4, MOST_JOBS = 256 };
enum { TOKEN_DIGITS = 32, LEAST_TOKEN_BYTES = 16 };

static void tell(NewsTone tone, const char *verb, const char *text) {
    static const Style styles[] = {STYLE_BUSY, STYLE_GOOD, STYLE_WARN, STYLE_BAD};
    term_status(styles[tone], verb, "%s", text);
}

static bool choose_token(Arena *a, const char **token, bool *is_own, Err *err) {
    const char *given = os_env("TARN_TOKEN");
    *is_own = !given;
    *token = given ? str_trim(a, given) : random_hex(a, TOKEN_DIGITS);
    if (given) secret_add("TARN_TOKEN", *token);
    if (strlen(*token) >= LEAST_TOKEN_BYTES) return true;
    err_set(err, ERR_USAGE, "TARN_TOKEN is shorter than 16 characters");
    err_hint(err, "Make one with \"openssl rand -hex 16\", or unset it to get one for each start.");
    return false;
}

static bool read_server_options(const Args *args, ServerOptions *out, Err *err) {
    static const Route *const tables[] = {ACCESS_ROUTES, MONITOR_ROUTES, RUN_ROUTES, EVENT_ROUTES,
                                          PAGE_ROUTES,   EXPLORE_ROUTES, NULL};
    const char *address = args_text(args, "address"), *proxy = args_text(args, "behind-proxy");
    int64_t port = DEFAULT_PORT;
    TRY(args_count(args, "port", &port, err));
    if (port > MOST_PORT) return fail(err, ERR_USAGE, "option \"--port\" takes at most 65535");
    if (proxy && str_ends(proxy, "/")) proxy = str_slice(args->arena, proxy, strlen(proxy) - 1);
    if (proxy && (!str_starts(proxy, "https://") || strchr(proxy + strlen("https://"), '/')))
        return fail(err, ERR_USAGE, "option \"--behind-proxy\" takes https://HOST, not \"%s\"",
                    proxy);
    *out = (ServerOptions){address ? address : "127.0.0.1", (int)port, .public_url = proxy,
                           .tables = tables};
    return server_check(out, err);
}

static bool read_scheduler_options(const Args *args, SchedulerOptions *out, Err *err) {
    int64_t jobs = DEFAULT_JOBS;
    TRY(args_count(args, "jobs", &jobs, err));
    if (jobs < 1 || jobs > MOST_JOBS)
        return fail(err, ERR_USAGE, "option \"--jobs\" takes a number from 1 to 256");
    *out = (SchedulerOptions){args_project_options(args), .most_runs = (int)jobs,
                              args_has(args, "paused"), tell};
    for (const Option *limit = LIMIT_OPTIONS; limit->name; limit++)
        if (args_has(args, limit->name))
            PUSH(args->arena, &out->run_flags,
                 str_fmt(args->arena, "--%s=%s", limit->name, args_text(args, limit->name)));
    return true;
}

static bool serve_sql_clients(const Args *args, const ServerOptions *server, Err *err) {
    PostgresOptions options = {.address = args_text(args, "postgres"),
                               .certificate = args_text(args, "postgres-cert"),
                               .key = args_text(args, "postgres-key"),
                               .token = server->token,
                               .folder = server->folder,
                               .scheduler = server->scheduler};
    const char *url;
    if (!options.certificate != !options.key || (options.key && !options.address))
        return fail(err, ERR_USAGE,
                    "options \"--postgres-cert\" and \"--postgres-key\" need each other, and "
                    "\"--postgres\"");
    if (!options.address) return true;
    TRY(postgres_start(args->arena, &options, &url, err));
    term_status(STYLE_GOOD, "SQL clients", "%s; the password is a token", url);
    return true;
}

static void announce(Scheduler *scheduler, bool paused) {
    Arena *a = arena_new();
    const Edition *edition = scheduler_edition(scheduler, a);
    if (edition->project->env.name)
        term_status(STYLE_BUSY, "Environment", "%s", edition->project->env.name);
    term_status(STYLE_GOOD, "Serving", "%s%s; Ctrl-C stops",
                str_plural(a, (int64_t)edition->workflows.len, "workflow"),
                paused ? ", paused" : "");
    arena_free(a);
}

static bool serve(Args *args, Err *err) {
    Arena *a = args->arena;
    ServerOptions server;
    SchedulerOptions scheduler;
    Lake *lake;
    bool has_own_token;
    const char *url;
    TRY(read_server_options(args, &server, err) && read_scheduler_options(args, &scheduler, err));
    TRY(choose_token(a, &server.token, &has_own_token, err));
    args->suits_bigquery = true;
    TRY(args_open_lake(args, false, &lake, err));
    if (project_bigquery(lake_project(lake)) && args_has(args, "postgres"))
        return fail(err, ERR_USAGE, "--postgres is not supported on BigQuery");
    TRY(scheduler_open(a, &scheduler, &server.scheduler, err));
    server.db = lake_db(lake);
    server.folder = lake_project(lake)->folder;
    TRY(serve_sql_clients(args, &server, err));
    announce(server.scheduler, scheduler.paused);
    TRY(server_start(a, &server, &url, err));
    /* "tarn explore" says which page to open. */
    const char *page = args_text(args, "open");
    page = page ? str_fmt(a, "?open=%s", percent_encode(a, page, "/")) : "";
    /* A token from the environment stays out of whatever log this line goes to. */
    printf("%s/%s%s%s\n", url, page, has_own_token ? "#token=" : "",
           has_own_token ? server.token : "");
    fflush(stdout);
    scheduler_run(server.scheduler);
    return true;
}

static const Option OPTIONS[] = {
    {"port", "N", "the port to listen on (default: 8276); 0 takes any that is free"},
    {"address", "IP", "the address to listen on (default: 127.0.0.1)"},
    {"behind-proxy", "URL", "the https:// address of a proxy in front; allows any --address"},
    {"postgres", "[IP:]PORT", "also answer SQL clients, read-only, in PostgreSQL's protocol"},
    {"postgres-cert", "FILE", "a PEM certificate: requires TLS of them, and allows any IP"},
    {"postgres-key", "FILE", "the certificate's private key"},
    {"jobs", "N", "the most runs at once (default: 4)"},
    {"paused", NULL, "only the page and the API: start no workflow or stream by itself"},
    {.include = PROJECT_OPTIONS},
    {.include = LIMIT_OPTIONS},
    {0},
};

const Command CMD_SERVE = {"serve",
                           .group = GROUP_SERVE,
                           .summary = "run workflows and streams, with the web page and the API",
                           .example = "tarn serve --env prod",
                           .options = OPTIONS,
                           .run = serve};
