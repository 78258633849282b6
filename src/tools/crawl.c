/* Grouping files into tables. */
#include "tools/crawl.h"

#include "base/map.h"
#include "format/archive/unpack.h"
#include "format/text/compress.h"
#include "os/fs.h"
#include "project/database.h"
#include "project/project.h"
#include "source/files/members.h"
#include "source/names.h"

#include <ctype.h>

typedef struct {
    const char *family; /* of its first file */
    Map columns;        /* lower-case */
    RawFiles files;
} Cluster;

/* The files of one format in one folder and its partitions. */
typedef struct {
    const char *pattern; /* that folder, with * for any partition folder above it */
    const char *format;
    RawFiles files;
    LIST(Cluster) clusters;
} Shelf;

typedef struct {
    Arena *arena;
    Db *db;
    const ReadOptions *options;
    const char *here;
    size_t shelves;
} Crawler;

bool crawl_is_partition(const char *folder) {
    return strchr(folder, '=') ||
           (isdigit((unsigned char)*folder) && !folder[strspn(folder, "0123456789-_.T")]);
}

static const char *format_name(const Crawler *c, const RawFile *file) {
    static const char *const names[] = {
        [FORMAT_AUTO] = "",     [FORMAT_PARQUET] = "parquet", [FORMAT_CSV] = "csv",
        [FORMAT_JSON] = "json", [FORMAT_TEXT] = "text",       [FORMAT_WORKBOOK] = "xlsx"};
    if (file->is_table) return "delta";
    if (unpacker_knows_name(c->arena, file->input.below)) return "archive";
    return names[c->options->format ? c->options->format : format_of(c->arena, file->input.below)];
}

static const char *shelf_pattern(Arena *a, const RawFile *file) {
    if (file->is_table || file->origin == ORIGIN_HTTP || file->origin == ORIGIN_PIPE)
        return file->url;
    size_t len = strlen(file->url) - strlen(file->input.below) - 1;
    const char *base = str_slice(a, file->url, MAX(len, path_root_length(file->url)));
    StrList parts = files_named_parts(a, file->input.below);
    parts.len--;
    while (parts.len && crawl_is_partition(parts.items[parts.len - 1])) parts.len--;
    EACH (part, parts)
        if (crawl_is_partition(*part)) *part = "*";
    return path_join(a, base, strs_join(a, parts, "/"));
}

/* The words of a file's name without its numbers: "yellow_tripdata" for every month. */
static const char *family_of(Arena *a, const RawFile *file) {
    const char *name = path_name(file->input.below);
    char *stem = str_lower(a, str_slice(a, name, strcspn(name, ".")));
    for (char *at = stem; *at; at++)
        if (isascii(*at) && !isalnum((unsigned char)*at)) *at = ' ';
    StrList words = str_split(a, stem, ' '), kept = {0};
    EACH (word, words) {
        size_t letters = strcspn(*word, "0123456789");
        bool is_id = (*word)[letters] && !(*word)[strspn(*word, "0123456789abcdef")];
        if (letters && !is_id) PUSH(a, &kept, str_slice(a, *word, letters));
    }
    return strs_join(a, kept, "_");
}

/* None if the file cannot be read alone: its table will say why, or settle what was ambiguous. */
static bool read_columns(const Crawler *c, RawFile file, StrList *out, Err *err) {
    Arena *scratch = arena_new();
    Conn *conn;
    InputSet set;
    file.input.below = path_name(file.input.below);
    RawFiles files = {&file, 1};
    bool ok = db_connect(c->db, scratch, &conn, err) && raw_fetch(scratch, c->db, &file, err) &&
              members_expand(scratch, c->db, c->options->member, NULL, &files, err) &&
              files_open(scratch, conn, files, c->options, NULL, &set, err);
    *out = (StrList){0};
    if (ok)
        EACH (field, set.inputs[0].shape.schema)
            PUSH(c->arena, out, str_lower(c->arena, field->name));
    arena_free(scratch);
    return ok || err->kind != ERR_CANCELLED;
}

static bool belongs(const Cluster *cluster, const char *family, StrList columns) {
    size_t shared = 0, known = cluster->columns.len;
    EACH (column, columns) shared += map_get(&cluster->columns, *column) != NULL;
    if (str_eq(cluster->family, family)) return shared * 2 >= MIN(known, columns.len);
    return shared && shared * 5 >= (known + columns.len - shared) * 4;
}

/* Files on S3 are fetched a batch at a time, and their copies are not kept. */
static bool read_batch(const Crawler *c, RawFiles files, StrList *columns, Err *err) {
    Arena *scratch = arena_new();
    RawFiles copies = {arena_copy(scratch, files.items, files.len * sizeof(RawFile)), files.len};
    Err ignored; /* each is then tried alone */
    if (files.items[0].origin == ORIGIN_S3 && files_fetch(scratch, c->db, copies, &ignored))
        files = copies;
    bool ok = true;
    for (size_t i = 0; ok && i < files.len; i++)
        ok = read_columns(c, files.items[i], &columns[i], err);
    arena_free(scratch);
    return ok;
}

static bool cluster_shelf(const Crawler *c, Shelf *shelf, Err *err) {
    Arena *a = c->arena;
    RawFiles files = shelf->files;
    StrList *all_columns = NEW_ARRAY(a, StrList, files.len);
    for (size_t i = 0; files.len > 1 && i < files.len; i += STORE_MOST_AT_ONCE)
        TRY(read_batch(c, (RawFiles){files.items + i, MIN(files.len - i, STORE_MOST_AT_ONCE)},
                       all_columns + i, err));
    EACH (file, files) {
        StrList columns = all_columns[file - files.items];
        const char *family = family_of(a, file);
        size_t at = 0;
        while (at < shelf->clusters.len && !belongs(&shelf->clusters.items[at], family, columns))
            at++;
        if (at == shelf->clusters.len) PUSH(a, &shelf->clusters, (Cluster){family});
        Cluster *cluster = &shelf->clusters.items[at];
        EACH (column, columns) map_put(a, &cluster->columns, *column, *column);
        PUSH(a, &cluster->files, *file);
    }
    return true;
}

static bool finds_exactly(const Crawler *c, const char *from, RawFiles files) {
    Arena *scratch = arena_new();
    RawFiles found;
    StrList unmatched;
    Err ignored; /* the files are then listed by name */
    /* A folder with one stray file may get others, which a pattern keeps out. */
    const FileSearch search = {{&from, 1}, c->here, .with_companions = true};
    bool same =
        files_find(scratch, &search, &found, &unmatched, &ignored) && found.len == files.len;
    for (size_t i = 0; same && i < files.len; i++)
        same = str_eq(found.items[i].url, files.items[i].url);
    arena_free(scratch);
    return same;
}

static bool is_generic_name(const char *name) {
    const char *words[] = {"", "part", "data", "raw", "input", "files", "downloads"};
    return strs_has_nocase((StrList){words, COUNT(words)}, name);
}

/* Such as .csv or .csv.gz. */
static const char *ending_of(Arena *a, const char *name) {
    size_t len = strlen(name) - (codec_of(name) ? strlen(path_extension(name)) : 0);
    return name + len - strlen(path_extension(str_slice(a, name, len)));
}

/* An entry that gives just these files, and will take in later ones like them but no others. A
 * folder such as data/ may come to hold anything, so files that are loose in one go by name. */
static StrList choose_from(const Crawler *c, const Shelf *shelf, RawFiles files) {
    Arena *a = c->arena;
    const char *first = path_name(files.items[0].url),
               *folder = path_relative(c->here, shelf->pattern);
    size_t common = strcspn(first, "0123456789.");
    bool is_deep = false;
    EACH (file, files) {
        while (strncmp(first, path_name(file->url), common) != 0) common--;
        is_deep |= !str_eq(path_folder(a, file->url), shelf->pattern);
    }
    if (str_eq(folder, c->here)) folder = "";
    const char *inside = path_join(a, folder, is_deep ? "**" : ""),
               *extension = first + strcspn(first, ".");
    bool is_shared = !is_deep && is_generic_name(path_name(shelf->pattern));
    bool is_series = files.len > 1 || is_deep || isdigit((unsigned char)first[common]);
    bool is_own = *folder && !is_shared && shelf->clusters.len == 1 &&
                  (c->shelves == 1 || strchr(files.items[0].input.below, '/'));
    const char *const candidates[] = {
        *folder && !is_shared ? folder : NULL,
        is_own ? path_join(a, inside, str_fmt(a, "*%s", ending_of(a, first))) : NULL,
        is_series ? path_join(a, inside, str_fmt(a, "%.*s*%s", (int)common, first, extension))
                  : NULL};
    StrList from = {0};
    bool is_listable = files.items[0].origin == ORIGIN_DISK || files.items[0].origin == ORIGIN_S3;
    for (size_t i = 0; i < COUNT(candidates) && !from.len && is_listable; i++)
        if (candidates[i] && finds_exactly(c, candidates[i], files)) PUSH(a, &from, candidates[i]);
    if (!from.len)
        EACH (file, files) PUSH(a, &from, file->input.name);
    return from;
}

static const char *name_for(const Shelf *shelf, const Cluster *cluster, Arena *a) {
    const char *folder = path_name(shelf->pattern), *family = cluster->family;
    const RawFile *first = cluster->files.items;
    if (first->is_table) return folder;
    if (first->origin == ORIGIN_HTTP || first->origin == ORIGIN_PIPE)
        return *family ? family : "data";
    /* Loose files at the top are named for themselves, and those in a folder for the folder. */
    bool is_loose = !strchr(first->input.below, '/'), is_generic = is_generic_name(family);
    if (shelf->clusters.len == 1 && (!is_loose || is_generic)) return folder;
    if (is_loose) return is_generic ? path_stem(a, first->input.below) : family;
    return str_fmt(a, "%s_%s", folder, family);
}

static bool name_tables(const Crawler *c, CrawlTables tables, Err *err) {
    Arena *a = c->arena;
    Conn *conn;
    Schema wanted = {0}, named;
    EACH (table, tables) {
        bool has_twin = false;
        EACH (other, tables)
            has_twin |= str_eq(other->name, table->name) && !str_eq(other->format, table->format);
        const char *name = has_twin ? str_fmt(a, "%s_%s", table->name, table->format) : table->name;
        PUSH(a, &wanted, (Field){isdigit((unsigned char)*name) ? str_fmt(a, "t_%s", name) : name});
    }
    TRY(db_connect(c->db, a, &conn, err));
    TRY(names_assign(a, conn, &(Naming){true, {0}, json_keep(a, json_object())}, wanted, &named,
                     err));
    for (size_t i = 0; i < tables.len; i++) tables.items[i].name = named.items[i].name;
    return true;
}

static bool add_tables(const Crawler *c, Shelf *shelf, CrawlTables *tables, Err *err) {
    Arena *a = c->arena;
    TRY(cluster_shelf(c, shelf, err));
    EACH (cluster, shelf->clusters) {
        CrawlTable table = {name_for(shelf, cluster, a), shelf->pattern, shelf->format,
                            choose_from(c, shelf, cluster->files), cluster->files};
        if (!crawl_measure(a, c->db, c->options, &table, err)) {
            TRY(err->kind != ERR_CANCELLED);
            table.problem = arena_copy(a, err, sizeof *err);
            table.fields = (CrawlFields){0};
            table.rows = 0;
        }
        PUSH(a, tables, table);
    }
    return true;
}

bool crawl(Arena *a, Db *db, const char *path, const ReadOptions *options, CrawlTables *out,
           Err *err) {
    Crawler c = {a, db, options, path_absolute(a, ".")};
    if (database_kind(path)) return crawl_database(a, path, out, err) && name_tables(&c, *out, err);
    FileSearch search = {{&path, 1}, c.here};
    const char *const own[] = {"lake", "artifacts", "logs", "sources", "definitions", "plugins"};
    for (size_t i = 0; i < COUNT(own) && project_is_here(); i++)
        PUSH(a, &search.excluded, path_join(a, c.here, own[i]));
    RawFiles files;
    StrList unmatched;
    TRY(files_find(a, &search, &files, &unmatched, err));
    Map by_key = {0};
    LIST(Shelf *) shelves = {0};
    EACH (file, files) {
        const char *pattern = shelf_pattern(a, file), *format = format_name(&c, file),
                   *key = str_fmt(a, "%s %s", format, pattern);
        /* Scripts, pictures and the like. A file with no extension may well be data. */
        if (!*format && *path_extension(file->input.below) && files.len > 1) continue;
        Shelf *shelf = map_get(&by_key, key);
        if (!shelf) {
            map_put(a, &by_key, key,
                    shelf = arena_copy(a, &(Shelf){pattern, format}, sizeof *shelf));
            PUSH(a, &shelves, shelf);
        }
        PUSH(a, &shelf->files, *file);
    }
    if (!shelves.len)
        return fail(err, ERR_USAGE, "no data file matches \"%s\"",
                    unmatched.len ? unmatched.items[0] : path);
    *out = (CrawlTables){0};
    c.shelves = shelves.len;
    EACH (shelf, shelves) TRY(add_tables(&c, *shelf, out, err));
    const char *only = out->len == 1 && fs_is_folder(path) ? path_name(out->items[0].folder) : NULL;
    if (only && !is_generic_name(only)) out->items[0].name = only;
    return name_tables(&c, *out, err);
}
