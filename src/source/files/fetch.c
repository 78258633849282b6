#include "source/files/fetch.h"

#include "base/wildcard.h"
#include "format/text/decoder.h"
#include "os/http.h"
#include "os/os.h"
#include "os/secret.h"
#include "source/files/page.h"

#include <ctype.h>

enum { MOST_PAGES = 100000, MOST_EMPTY_PAGES = 1000 };

static bool grants_access(Arena *a, const char *parameter) {
    static const char *const patterns[] = {
        "*token", "*secret", "*password", "*signature", "*credential", "*api*key", "*access*key*",
        "auth", "authorization", "jwt", "expires", "policy", "key-pair-id", "x-amz-*", "x-goog-*",
        /* Azure's shared access signatures. */
        "sig", "se", "sp", "spr", "sr", "sv", "sk[estv]", "sk[ot]id"};
    const char *name = str_slice(a, parameter, strcspn(parameter, "="));
    for (size_t i = 0; i < COUNT(patterns); i++)
        if (wildcard_matches_nocase(patterns[i], name)) return true;
    return false;
}

UrlParts url_parts(Arena *a, const char *url) {
    const char *host = strstr(url, "://") + strlen("://"),
               *scheme = str_slice(a, url, (size_t)(host - url));
    /* A password may hold an unescaped "?" or "#", so the host ends only at a slash. */
    for (const char *at = host; *at && *at != '/'; at++)
        if (*at == '@') host = at + 1;
    size_t end = strcspn(host, "?#");
    const char *query =
        host[end] == '?' ? str_slice(a, host + end + 1, strcspn(host + end + 1, "#")) : "";
    StrList given = *query ? str_split(a, query, '&') : (StrList){0}, choice = {0};
    bool is_azure = false;
    EACH (parameter, given) is_azure |= str_starts(*parameter, "sig=");
    EACH (parameter, given)
        if (!grants_access(a, *parameter) && !(is_azure && str_starts(*parameter, "st=")))
            PUSH(a, &choice, *parameter);
    const char *plain = str_fmt(a, "%s%.*s", scheme, (int)end, host);
    return (UrlParts){plain, path_name(percent_decode(a, plain)), strs_join(a, choice, "&"), query,
                      .has_login = host != url + strlen(scheme)};
}

/* Any parameter may be a key, whatever its name, unless its value is a date or too short. */
static bool may_be_secret(Arena *a, const char *parameter) {
    const char *equals = strchr(parameter, '='), *value = equals ? equals + 1 : parameter;
    bool is_date = wildcard_matches("[12][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", value);
    return grants_access(a, parameter) || (strlen(value) >= SECRET_SHORTEST && !is_date);
}

const char *url_for_file(Arena *a, const char *url, const char *prefix, StrList *variables) {
    UrlParts parts = url_parts(a, url);
    const char *host = strstr(parts.plain, "://") + strlen("://"), *login = "",
               *query = parts.query;
    if (parts.has_login) {
        PUSH(a, variables, str_fmt(a, "%s_LOGIN", prefix));
        login = str_fmt(a, "${env:%s_LOGIN}@", prefix);
    }
    StrList parameters = str_split(a, query, '&');
    bool hide = false;
    EACH (parameter, parameters) hide |= may_be_secret(a, *parameter);
    if (hide) {
        PUSH(a, variables, str_fmt(a, "%s_QUERY", prefix));
        query = str_fmt(a, "${env:%s_QUERY}", prefix);
    }
    return str_fmt(a, "%.*s%s%s%s%s", (int)(host - parts.plain), parts.plain, login, host,
                   *query ? "?" : "", query);
}

/* A fetch under way. */
typedef struct {
    Arena *arena;
    const Fetch *fetch;
    const Api *api;
    Download *download;
    const char *url; /* of the page to get next; NULL after the last */
    Map visited;
    int64_t pages, empty_pages, retries;
    Page first;         /* only its form and hash last */
    const char *header; /* the line that each page of CSV starts with */
    bool by_cursor;
    File *joined;
    Hasher *records;
    Fetched out;
} Pager;

/* A validator holds only for the same request, and for the URL at which its redirects ended. */
static const char *place_of(Arena *a, const Api *api, const char *url) {
    UrlParts parts = url_parts(a, url);
    const char *records = api->read && api->read->records ? api->read->records : "";
    const char *request =
        str_fmt(a, "%s?%s\n%s\n%s\n%d%s", parts.plain, parts.choice, records,
                api->next ? api->next : "", api->has_no_next, strs_join(a, api->headers, "\n"));
    return str_fmt(a, "\n%s", hash_bytes(a, bytes_of(request)));
}

/* A stamp is the header to send next time, and then the place. A date proves nothing until its
 * second is over. */
static const char *stamp_of(const Pager *p, const char *url) {
    Arena *a = p->arena;
    const char *tag = download_header(p->download, a, "ETag"),
               *modified = download_header(p->download, a, "Last-Modified"),
               *now = download_header(p->download, a, "Date");
    if (tag) return str_fmt(a, "If-None-Match: %s%s", tag, place_of(a, p->api, url));
    if (!modified || !now || curl_getdate(now, NULL) <= curl_getdate(modified, NULL) + 1)
        return NULL;
    return str_fmt(a, "If-Modified-Since: %s%s", modified, place_of(a, p->api, url));
}

/* An API's first page may stay the same while a second one appears, so its validator is no proof.
 */
static bool may_gain_pages(const Pager *p, const Page *page) {
    UrlParts url = url_parts(p->arena, p->fetch->url);
    bool is_json = page->form == PAGE_ARRAY || page->form == PAGE_OBJECT;
    return p->url || p->api->next || download_header(p->download, p->arena, "Link") ||
           (is_json && (p->api->headers.len || *url.choice || !format_of(p->arena, url.file)));
}

/* The last key of the path, less any "next": pageToken for nextPageToken. */
static const char *cursor_parameter(Arena *a, const Api *api) {
    if (api->parameter) return api->parameter;
    const char *dot = strrchr(api->next, '.');
    char *name = str_copy(a, dot ? dot + 1 : api->next);
    if (!str_starts(str_lower(a, name), "next")) return name;
    bool is_lower = *name == 'n';
    name += strlen("next") + strspn(name + strlen("next"), "_-");
    if (is_lower) *name = (char)tolower((unsigned char)*name);
    return *name ? name : "cursor";
}

static bool fail_loop(const Pager *p, const char *what, Err *err) {
    err_set(err, ERR_INPUT, "%s, so the pages would never end", what);
    if (p->by_cursor)
        err_hint(err,
                 "The cursor was sent as parameter \"%s\". To name another, write next: {cursor: "
                 "%s, parameter: NAME}.",
                 cursor_parameter(p->arena, p->api), p->api->next);
    return false;
}

static bool refuse_unfollowed(const Pager *p, const Page *page, Err *err) {
    const char *sign = page->says_more || p->pages > 1 ? page->says_more : page->shows_more;
    if (!sign || p->api->has_no_next) return true;
    err_set(err, ERR_INPUT, "\"%s\" shows that there are more pages, but nothing leads to them",
            sign);
    err_hint(err, "In the source, %s. To load just this page, set next: none.",
             page->likely_next
                 ? str_fmt(p->arena, "set next: %s", page->likely_next)
                 : "set \"next\" to the path of the next page's address or cursor if it has one, "
                   "or fetch the pages with a \"command\"");
    return false;
}

static bool find_next(Pager *p, Arena *a, const Reply *reply, const char *link, const Page *page,
                      Err *err) {
    const char *next = page->next, *url;
    p->url = NULL;
    if (!link && !next) return refuse_unfollowed(p, page, err);
    if (!link && p->pages == 1)
        p->by_cursor =
            p->api->parameter || !(path_is_url(next) || *next == '/' || strchr(next, '?'));
    if (link || !p->by_cursor)
        TRY(download_resolve(a, reply->url, link ? link : next, &url, err));
    else
        url = url_with_parameter(a, p->fetch->url, cursor_parameter(a, p->api), next);
    p->empty_pages = page->rows == 0 || page->form == PAGE_BLANK ? p->empty_pages + 1 : 0;
    /* Some APIs end with an empty page that leads to itself. */
    if (map_get(&p->visited, url))
        return (p->empty_pages && !page->says_more && str_eq(url, reply->url)) ||
               fail_loop(p, "it leads back to an earlier page", err);
    if (p->pages == MOST_PAGES || p->empty_pages == MOST_EMPTY_PAGES)
        return fail(err, ERR_INPUT, "it leads to yet another page, past the limit of %s",
                    p->pages == MOST_PAGES ? "100,000" : "1,000 empty ones in a row");
    p->url = str_copy(p->arena, url);
    return true;
}

/* Of CSV, only the first page keeps its header. `*text` is the start of the page. */
static bool drop_header(Pager *p, Arena *a, Bytes *text, Err *err) {
    const ReadOptions *read = p->api->read;
    if (read && (read->header == HEADER_NO || read->format == FORMAT_TEXT)) return true;
    size_t len = strcspn(text->data, "\r\n");
    if (!p->header) {
        p->header = str_slice(p->arena, text->data, len);
        return true;
    }
    if (!str_eq(str_slice(a, text->data, len), p->header)) {
        err_set(err, ERR_INPUT, "it does not start with the same header as the first page");
        err_hint(err, "If the pages have no header, set header: false.");
        return false;
    }
    len += text->data[len] == '\r';
    len += text->data[len] == '\n';
    *text = (Bytes){text->data + len, text->len - len};
    return true;
}

/* Appends the page at `path` to the file, which then reads as JSON or CSV of all pages. */
static bool join_page(Pager *p, Arena *a, const char *path, const Page *page, Err *err) {
    enum { PIECE_BYTES = 1 << 18 };
    if (page->form == PAGE_PARQUET)
        return fail(err, ERR_INPUT, "it is Parquet, and only pages of JSON or CSV can be joined");
    if (page->form != p->first.form)
        return fail(err, ERR_INPUT, "it is %s, unlike the first page",
                    (const char *[]){"blank", "an array", "an object", "", "not JSON"}[page->form]);
    Decoder *decoder;
    Buf piece = {.arena = a};
    char last = '\n';
    TRY(decoder_open(a, &(TextFile){"", path}, NULL, &decoder, err));
    TRY(p->joined || file_open(p->arena, p->fetch->path, FILE_NEW, &p->joined, err));
    for (bool ended = false, is_start = true; !ended; is_start = false, piece.len = 0) {
        TRY(decoder_read(decoder, &piece, PIECE_BYTES, &ended, err));
        Bytes text = buf_bytes(&piece);
        if (is_start && str_starts(text.data, "\xef\xbb\xbf"))
            text = (Bytes){text.data + 3, text.len - 3};
        TRY(!is_start || page->form != PAGE_TEXT || drop_header(p, a, &text, err));
        if (text.len) last = text.data[text.len - 1];
        TRY(file_write(p->joined, text, err));
    }
    return last == '\n' || file_write(p->joined, bytes_of("\n"), err);
}

/* Sets `unchanged` if the server confirms the stamp. */
static bool ask(Pager *p, Arena *a, const char *path, Reply *reply, Err *err) {
    const char *stamp = p->pages ? NULL : p->fetch->stamp;
    const char *condition = stamp ? str_slice(a, stamp, strcspn(stamp, "\n")) : NULL;
    map_put(p->arena, &p->visited, p->url, p);
    p->pages++;
    TRY(download_get(p->download, a, p->url, condition, path, reply, err));
    p->retries += reply->retries;
    if (reply->status == 204 && p->pages == 1)
        return fail(err, ERR_IO, "the server answered with status 204");
    if (!stamp || reply->status != 304) return true;
    p->out.unchanged = str_ends(stamp, place_of(a, p->api, reply->url)) &&
                       !http_link(a, download_header(p->download, a, "Link"), "next");
    return p->out.unchanged || download_get(p->download, a, p->url, NULL, path, reply, err);
}

static bool fetch_page(Pager *p, Arena *a, Err *err) {
    const char *path = str_fmt(a, "%s.page", p->fetch->path);
    Reply reply;
    Page page;
    TRY(ask(p, a, path, &reply, err));
    if (p->out.unchanged || p->api->wants_first_page) {
        p->url = NULL;
        return fs_rename(path, p->fetch->path, err);
    }
    bool is_first = p->pages == 1;
    const char *link = http_link(a, download_header(p->download, a, "Link"), "next");
    if (reply.status == 204) return find_next(p, a, &reply, link, &(Page){.form = PAGE_BLANK}, err);
    TRY(page_read(a, p->download, path, p->api, link || !is_first, &page, err));
    if (is_first)
        p->first = (Page){page.form, .hash = str_copy(p->arena, page.hash)};
    else if (page.rows > 0 && page.hash && str_eq(page.hash, p->first.hash))
        return fail_loop(p, "it has the records of the first page again", err);
    if (page.hash) hasher_add(p->records, bytes_of(page.hash));
    TRY(find_next(p, a, &reply, link, &page, err));
    if (is_first && !may_gain_pages(p, &page)) p->out.stamp = stamp_of(p, reply.url);
    if (is_first && !p->url) return fs_rename(path, p->fetch->path, err);
    /* With no header, a page of CSV that has no rows is blank. */
    bool adds_nothing = page.form == PAGE_BLANK && p->first.form == PAGE_TEXT && !p->header;
    return adds_nothing || join_page(p, a, path, &page, err);
}

static bool fetch_pages(Pager *p, Err *err) {
    const Fetch *fetch = p->fetch;
    /* A URL that does not parse has no known parts, so none of it is safe to show. */
    if (!(p->url = url_resolve(p->arena, fetch->url, NULL))) {
        err_set(err, ERR_INPUT, "a URL to read from is malformed");
        err_hint(err, "Write spaces, and punctuation in a password, as %%XX.");
        return false;
    }
    p->download = download_new(p->arena, p->url, p->api->headers);
    p->records = hasher_new(p->arena);
    for (bool ok = true; p->url;) {
        Arena *a = arena_new();
        ok = fetch_page(p, a, err);
        arena_free(a);
        if (ok) continue;
        const char *page =
            p->pages > 1 ? str_fmt(p->arena, "page %lld of ", (long long)p->pages) : "";
        if (err->kind != ERR_CANCELLED)
            err_context(err, "could not fetch %s\"%s\"", page, fetch->name);
        return false;
    }
    if (p->out.unchanged) return true;
    /* What surrounds the records, such as a cursor or the time, may differ in every answer. */
    if (!p->api->read || !p->api->read->records)
        return hash_file(p->arena, fetch->path, &p->out.hash, err);
    p->out.hash = hasher_text(p->arena, p->records);
    return true;
}

bool fetch_url(Arena *a, const Fetch *fetch, Fetched *out, Err *err) {
    Pager p = {arena_new(), fetch, fetch->api ? fetch->api : &(Api){.next = NULL}};
    bool ok = fetch_pages(&p, err);
    *out = (Fetched){p.out.unchanged, p.out.unchanged ? fetch->stamp : str_copy(a, p.out.stamp),
                     str_copy(a, p.out.hash)};
    if (p.pages > 1 || p.retries)
        out->remark =
            str_fmt(a, "fetched %s of \"%s\", and asked again %s", str_plural(a, p.pages, "page"),
                    fetch->name, str_plural(a, p.retries, "time"));
    arena_free(p.arena);
    return ok;
}
