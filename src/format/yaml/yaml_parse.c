/* Builds the tree from libfyaml's events, so that the limits hold before any work is done. */
#include "base/map.h"
#include "format/yaml/yaml.h"
#include "os/search.h"

#include <libfyaml.h>

enum { MAX_DEPTH = 64, MAX_ALIASED_NODES = 100000, MAX_ALIASED_BYTES = 16 << 20 };

typedef struct {
    Arena *arena;
    const char *file;
    struct fy_diag *diag;
    struct fy_parser *parser;
    struct fy_event *event; /* the current one */
    int line;
    Map anchors;
    size_t aliased_nodes, aliased_bytes;
    Err *err;
} Reader;

#define reader_fail(r, ...)                                                                        \
    (err_set((r)->err, ERR_USAGE, __VA_ARGS__), err_at((r)->err, (r)->file, (r)->line))

static bool fail_syntax(Reader *r) {
    void *position = NULL;
    const struct fy_diag_error *problem = fy_diag_errors_iterate(r->diag, &position);
    if (problem && problem->line > 0) r->line = problem->line;
    err_set(r->err, ERR_USAGE, "not valid YAML: %s", problem ? problem->msg : "it ends too soon");
    err_hint(r->err, "Indent with spaces, and put quotes around a value that holds \": \" or "
                     "starts with a symbol, or that holds ${...} inside [ ] or { }.");
    if (problem && strstr(problem->msg, "escape"))
        err_hint(r->err, "Put a value that has backslashes in single quotes, or in none.");
    return err_at(r->err, r->file, r->line);
}

static bool advance(Reader *r) {
    if (r->event) fy_parser_event_free(r->parser, r->event);
    r->event = fy_parser_parse(r->parser);
    if (!r->event) return fail_syntax(r);
    const struct fy_mark *mark = fy_event_start_mark(r->event);
    if (mark) r->line = MAX(r->line, mark->line + 1);
    return true;
}

static bool token_text(Reader *r, struct fy_token *token, const char **out) {
    size_t len = 0;
    const char *text = token ? fy_token_get_text(token, &len) : NULL;
    *out = len ? str_slice(r->arena, text, len) : "";
    return strlen(*out) == len || reader_fail(r, "a value cannot hold a zero byte");
}

static bool check_depth(Reader *r, int depth) {
    return depth <= MAX_DEPTH || reader_fail(r, "values are nested over %d deep", MAX_DEPTH);
}

/* Each use of an anchor gets nodes of its own, since substitution changes them in place. */
static bool copy_node(Reader *r, const Yaml *from, int depth, Yaml *out) {
    TRY(check_depth(r, depth));
    r->aliased_bytes += from->text ? strlen(from->text) : 0;
    if (++r->aliased_nodes > MAX_ALIASED_NODES || r->aliased_bytes > MAX_ALIASED_BYTES)
        return reader_fail(r, "aliases expand to over 100,000 values or 16 MB");
    *out = *from;
    out->children = (__typeof__(out->children)){0};
    EACH (child, from->children) {
        Yaml copy;
        TRY(copy_node(r, child, depth + 1, &copy));
        PUSH(r->arena, &out->children, copy);
    }
    return true;
}

static bool read_alias(Reader *r, int depth, Yaml *out) {
    const char *name;
    TRY(token_text(r, r->event->alias.anchor, &name));
    const Yaml *anchored = map_get(&r->anchors, name);
    if (anchored) return copy_node(r, anchored, depth, out);
    err_set(r->err, ERR_USAGE, "alias \"*%s\" has no anchor before it", name);
    err_hint(r->err, "If this is text, put it in quotes.");
    return err_at(r->err, r->file, r->line);
}

static bool read_scalar(Reader *r, Yaml *out) {
    struct fy_token *token = r->event->scalar.value;
    TRY(token_text(r, token, &out->text));
    enum fy_scalar_style style = token ? fy_token_scalar_style(token) : FYSS_PLAIN;
    out->quoted = style != FYSS_PLAIN || r->event->scalar.tag;
    out->text_line = r->line;
    const char *text = out->text;
    bool is_null = !out->quoted && (!*text || str_eq(text, "~") || str_eq(text, "null") ||
                                    str_eq(text, "Null") || str_eq(text, "NULL"));
    out->kind = is_null ? YAML_NULL : YAML_SCALAR;
    return true;
}

static bool read_node(Reader *r, int depth, Yaml *out);

static bool read_list(Reader *r, int depth, Yaml *out) {
    out->kind = YAML_LIST;
    for (;;) {
        TRY(advance(r));
        if (r->event->type == FYET_SEQUENCE_END) return true;
        Yaml item;
        TRY(read_node(r, depth + 1, &item));
        item.key = NULL;
        PUSH(r->arena, &out->children, item);
    }
}

/* "<<: *defaults" supplies the keys that the map does not have itself. */
static bool merge_into(Reader *r, const Yaml *from, Map *seen, Yaml *map) {
    if (from->kind != YAML_MAP && from->kind != YAML_LIST)
        return yaml_fail(from, r->err, "\"<<\" takes a map, or a list of maps");
    EACH (member, from->children) {
        if (from->kind == YAML_LIST) {
            TRY(merge_into(r, member, seen, map));
        } else if (!map_get(seen, member->key)) {
            map_put(r->arena, seen, member->key, member->key);
            PUSH(r->arena, &map->children, *member);
        }
    }
    return true;
}

static bool read_map(Reader *r, int depth, Yaml *out) {
    out->kind = YAML_MAP;
    Map seen = {0};
    Yaml merged = {0};
    for (;;) {
        TRY(advance(r));
        if (r->event->type == FYET_MAPPING_END) break;
        Yaml key, value;
        TRY(read_node(r, depth + 1, &key));
        if (!key.text) return yaml_fail(&key, r->err, "a key cannot be a list or a map");
        if (map_get(&seen, key.text))
            return yaml_fail(&key, r->err, "key \"%s\" is given twice", key.text);
        map_put(r->arena, &seen, key.text, key.text);
        TRY(advance(r) && read_node(r, depth + 1, &value));
        value.key = key.text;
        value.line = key.line;
        if (!key.quoted && str_eq(key.text, "<<"))
            merged = value;
        else
            PUSH(r->arena, &out->children, value);
    }
    return !merged.key || merge_into(r, &merged, &seen, out);
}

static bool read_node(Reader *r, int depth, Yaml *out) {
    TRY(check_depth(r, depth));
    *out = (Yaml){.file = r->file, .line = r->line};
    const struct fy_event *event = r->event;
    const char *anchor;
    switch (event->type) {
    case FYET_ALIAS: return read_alias(r, depth, out);
    case FYET_SCALAR:
        TRY(token_text(r, event->scalar.anchor, &anchor) && read_scalar(r, out));
        break;
    case FYET_SEQUENCE_START:
        TRY(token_text(r, event->sequence_start.anchor, &anchor) && read_list(r, depth, out));
        break;
    case FYET_MAPPING_START:
        TRY(token_text(r, event->mapping_start.anchor, &anchor) && read_map(r, depth, out));
        break;
    default: return fail_syntax(r);
    }
    if (*anchor) map_put(r->arena, &r->anchors, anchor, arena_copy(r->arena, out, sizeof *out));
    return true;
}

static bool read_stream(Reader *r, Yaml *root) {
    for (;;) {
        TRY(advance(r));
        if (r->event->type == FYET_STREAM_END) return true;
        if (r->event->type != FYET_DOCUMENT_START) continue;
        Yaml document;
        TRY(advance(r) && read_node(r, 0, &document));
        if (document.kind == YAML_NULL) continue;
        if (root->kind != YAML_NULL)
            return yaml_fail(&document, r->err, "the file holds more than one YAML document");
        *root = document;
    }
}

bool settings_text_check(Bytes text, const char *file, Err *err) {
    const char *end = text.data + text.len;
    int line = 1;
    for (const char *at = text.data; at < end; line++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t len = (size_t)((newline ? newline : end) - at);
        json_t *valid = memchr(at, 0, len) ? NULL : json_stringn(at, len);
        if (!valid) {
            err_set(err, ERR_USAGE, "the file is not UTF-8 text");
            err_hint(err, "Save it as UTF-8.");
            return err_at(err, file, line);
        }
        json_decref(valid);
        at += len + (newline != NULL);
    }
    return true;
}

/* One looks like a space and is not one to YAML, so it is the likely cause of any error. */
static void hint_no_break_space(Bytes text, Err *err) {
    const char *found = mem_find(text.data, text.len, "\u00A0", 2);
    if (!found || !str_starts(err->msg, "not valid YAML")) return;
    int line = 1;
    for (const char *at = text.data; at < found; at++) line += *at == '\n';
    err_hint(err, "Line %d holds a no-break space: type a plain space in its place.", line);
}

static void discard(struct fy_diag *diag, void *user, const char *text, size_t len) {
    (void)diag, (void)user, (void)text, (void)len;
}

bool yaml_parse(Arena *a, Bytes text, const char *file, Yaml **out, Err *err) {
    Reader r = {.arena = a, .file = str_copy(a, file), .line = 1, .err = err};
    if (text.len >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0)
        text = (Bytes){text.data + 3, text.len - 3};
    TRY(settings_text_check(text, file, err));
    Yaml *root = *out = NEW(a, Yaml);
    bool ok = true;
    if (text.len) {
        struct fy_diag_cfg diag;
        fy_diag_cfg_default(&diag);
        diag.fp = NULL;
        diag.output_fn = discard;
        r.diag = fy_diag_create(&diag);
        fy_diag_set_collect_errors(r.diag, true);
        r.parser = fy_parser_create(
            &(struct fy_parse_cfg){.flags = FYPCF_QUIET | FYPCF_JSON_NONE, .diag = r.diag});
        ok = fy_parser_set_string(r.parser, text.data, text.len) == 0 ? read_stream(&r, root)
                                                                      : fail_syntax(&r);
        if (!ok) hint_no_break_space(text, err);
        if (r.event) fy_parser_event_free(r.parser, r.event);
        fy_parser_destroy(r.parser);
        fy_diag_destroy(r.diag);
    }
    if (root->kind == YAML_NULL) *root = (Yaml){.kind = YAML_MAP, .file = r.file, .line = 1};
    return ok;
}
