#include "format/parquet/partitioning.h"

#include "base/calendar.h"
#include "base/letter_case.h"
#include "base/map.h"
#include "format/parquet/stats.h"
#include "os/fs.h"
#include "types/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

#define NULL_FOLDER "__HIVE_DEFAULT_PARTITION__"
enum { LONGEST_FOLDER_NAME = 255 };

/* `within` is NULL at the top. */
static bool check_names(Arena *a, Schema schema, const char *within, Err *err) {
    Map seen = {0};
    EACH (field, schema) {
        const char *name = within ? str_fmt(a, "%s.%s", within, field->name) : field->name;
        const char *folded = lower_case(a, field->name), *twin = map_get(&seen, folded);
        if (twin) {
            if (str_eq(twin, name))
                err_set(err, ERR_INPUT, "two columns are named \"%s\"", name);
            else
                err_set(err, ERR_INPUT, "columns \"%s\" and \"%s\" differ only in case", twin,
                        name);
            err_hint(err, "Rename one of them.");
            return false;
        }
        map_put(a, &seen, folded, name);
        TRY(check_names(a, field->type->fields, name, err));
    }
    return true;
}

static bool is_plain_name(const char *name) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    return *name && !name[strspn(name, plain)];
}

static bool check_key(Arena *a, const Field *key, Err *err) {
    if (!is_plain_name(key->name)) {
        err_set(err, ERR_INPUT, "cannot partition by column \"%s\": its name is not a plain one",
                key->name);
        err_hint(err, "Rename it with only the letters a to z, digits and underscores.");
        return false;
    }
    TypeKind kind = key->type->kind;
    /* delta-rs cannot read a negative decimal that has a fraction. */
    if (kind == TYPE_FLOAT || kind == TYPE_DOUBLE || kind >= TYPE_BLOB || key->type->scale) {
        err_set(err, ERR_INPUT, "cannot partition by column \"%s\" of type %s", key->name,
                type_name(a, key->type));
        err_hint(err, "Partition by a text, integer, date, timestamp or boolean column.");
        return false;
    }
    return true;
}

static bool add_key(Arena *a, Schema schema, const char *name, Partitioning *p, Err *err) {
    int place = schema_find(schema, name);
    if (place < 0) {
        err_set(err, ERR_INPUT, "cannot partition by column \"%s\", which does not exist", name);
        const char *nearest = strs_nearest(schema_names(a, schema), name);
        if (nearest) err_hint(err, "Change it to \"%s\".", nearest);
        return false;
    }
    if (schema_find(p->keys, name) >= 0)
        return fail(err, ERR_INPUT, "cannot partition by column \"%s\" twice", name);
    p->key_places[p->keys.len] = (size_t)place;
    PUSH(a, &p->keys, schema.items[place]);
    return check_key(a, &schema.items[place], err);
}

bool partitioning_new(Arena *a, Schema schema, StrList partition_by, Partitioning *out, Err *err) {
    *out = (Partitioning){.data_places = NEW_ARRAY(a, size_t, schema.len),
                          .key_places = NEW_ARRAY(a, size_t, schema.len)};
    TRY(check_names(a, schema, NULL, err));
    EACH (name, partition_by) TRY(add_key(a, schema, *name, out, err));
    for (size_t i = 0; i < schema.len; i++) {
        if (schema_find(out->keys, schema.items[i].name) >= 0) continue;
        out->data_places[out->data.len] = i;
        PUSH(a, &out->data, schema.items[i]);
    }
    if (out->data.len || !schema.len) return true;
    err_set(err, ERR_INPUT, "cannot partition by every column, since the files would hold none");
    err_hint(err, "Take a column out of partitionBy.");
    return false;
}

static const Column *key_column(const Partitioning *p, const Batch *batch, size_t key) {
    return &batch->columns[p->key_places[key]];
}

static bool is_text(const Column *c) { return c->type->kind >= TYPE_TEXT; }

static Bytes value_bytes(const Column *c, size_t row) {
    if (is_text(c)) return text_bytes((const Text *)c->values + row);
    size_t width = column_width(c->type);
    return (Bytes){(const char *)c->values + row * width, width};
}

void partition_identity(Buf *out, const Partitioning *p, const Batch *batch, size_t row) {
    enum { ESCAPE = 1, VALUE_END = 3, NULL_VALUE = 4 }; /* the last two follow an ESCAPE */
    for (size_t key = 0; key < p->keys.len; key++) {
        const Column *c = key_column(p, batch, key);
        bool has = column_has(c, row);
        Bytes value = has ? value_bytes(c, row) : (Bytes){0};
        char *start = buf_reserve(out, 2 * value.len + 2), *at = start;
        for (size_t i = 0; i < value.len; i++) {
            bool escaped = (unsigned char)value.data[i] <= ESCAPE;
            if (escaped) *at++ = ESCAPE;
            *at++ = (char)(value.data[i] + escaped);
        }
        *at++ = ESCAPE;
        *at++ = has ? VALUE_END : NULL_VALUE;
        out->len += (size_t)(at - start);
    }
}

bool fail_unportable_moment(const char *column, Err *err) {
    err_set(err, ERR_INPUT, "column \"%s\" has a date outside the years 1 to 9999", column);
    err_hint(err, "Other readers of the table fail on such a date, or on infinity. Replace it "
                  "with NULL or with a date such as 9999-12-31.");
    return false;
}

static bool check_text(const char *name, Bytes text, Err *err) {
    if (memchr(text.data, 0, text.len))
        return fail(err, ERR_INPUT, "partition column \"%s\" has a value with a zero byte", name);
    if (text.len && text_compare(text, bytes_of(NULL_FOLDER))) return true;
    const char *value = text.len ? NULL_FOLDER : "";
    err_set(err, ERR_INPUT, "partition column \"%s\" has the value '%s', which Delta reads as null",
            name, value);
    err_hint(err, "Write nullif(%s, '%s') to make it null, or give those rows another value.", name,
             value);
    return false;
}

/* Always with six decimals and in UTC. */
static void add_timestamp(Buf *out, int64_t micros) {
    int64_t fraction = (micros % MICROS_PER_SECOND + MICROS_PER_SECOND) % MICROS_PER_SECOND;
    calendar_add_time(out, micros - fraction, ' ');
    buf_fmt(out, ".%06" PRId64, fraction);
}

static bool describe_value(Buf *out, const char *name, const Column *c, size_t row, Err *err) {
    if (is_text(c))
        TRY(check_text(name, value_bytes(c, row), err));
    else if (!moment_is_portable(c->type, column_integer(c, row)))
        return fail_unportable_moment(name, err);
    if (c->type->kind == TYPE_TIMESTAMP || c->type->kind == TYPE_TIMESTAMPTZ)
        add_timestamp(out, (int64_t)column_integer(c, row));
    else
        value_text(out, c, row);
    return true;
}

/* Windows would drop a dot from the end of a name. */
static const char *folder_value(Arena *a, const char *value) {
    const char *encoded = percent_encode(a, value, "");
    return str_ends(encoded, ".") ? str_fmt(a, "%.*s%%2E", (int)strlen(encoded) - 1, encoded)
                                  : encoded;
}

bool partition_describe(Arena *a, const Partitioning *p, const Batch *batch, size_t row,
                        const char ***values, const char **folder, Err *err) {
    *values = NEW_ARRAY(a, const char *, p->keys.len);
    *folder = "";
    for (size_t key = 0; key < p->keys.len; key++) {
        const char *name = p->keys.items[key].name;
        const Column *c = key_column(p, batch, key);
        Buf text = {a};
        if (column_has(c, row)) TRY(describe_value(&text, name, c, row, err));
        const char *value = (*values)[key] = text.len ? buf_text(&text) : NULL;
        /* Spark takes a value in the log that names no zone to be in its own. */
        if (value && c->type->kind == TYPE_TIMESTAMPTZ)
            (*values)[key] = str_fmt(a, "%sZ", str_replace(a, value, " ", "T"));
        char *part = str_fmt(a, "%s=%s", name, value ? folder_value(a, value) : NULL_FOLDER);
        if (strlen(part) > LONGEST_FOLDER_NAME) {
            Bytes start = text_floor(buf_bytes(&text), 40, true);
            err_set(err, ERR_INPUT,
                    "partition column \"%s\" has a value too long for a folder name: \"%.*s...\"",
                    name, (int)start.len, start.data);
            err_hint(err,
                     "A name can take %d bytes, and this takes %zu. Partition by a shorter column.",
                     LONGEST_FOLDER_NAME, strlen(part));
            return false;
        }
        *folder = key ? str_fmt(a, "%s/%s", *folder, part) : part;
    }
    return true;
}

/* The same COLUMN=VALUE, with the letters of the value escaped too. */
static const char *without_letters(Arena *a, const char *name) {
    Buf out = {.arena = a};
    const char *value = strchr(name, '=');
    for (const char *at = name; *at; at++) {
        bool is_escape = at > value + 1 && (at[-1] == '%' || at[-2] == '%');
        buf_fmt(&out, at > value && isalpha(*at) && !is_escape ? "%%%02X" : "%c", *at);
    }
    return out.len <= LONGEST_FOLDER_NAME ? buf_text(&out) : name;
}

/* Makes the folder, unless another spelling has its place, and gives the spelling that has. */
static bool claim_name(Arena *a, const char *parent, const char *name, const char **out, Err *err) {
    TRY(fs_make_folders(path_join(a, parent, name), err));
    *out = path_stored_name(a, path_join(a, parent, name));
    return true;
}

bool partition_claim_folder(Arena *a, const Store *store, const char *root, const char **folder,
                            Err *err) {
    if (!**folder || !store_ignores_case(store)) return true;
    const char *parent = store_url(a, store, root), *stored;
    StrList names = str_split(a, *folder, '/');
    EACH (name, names) {
        TRY(claim_name(a, parent, *name, &stored, err));
        TRY(str_eq(strchr(stored, '='), strchr(*name, '=')) ||
            claim_name(a, parent, without_letters(a, *name), &stored, err));
        parent = path_join(a, parent, *name = stored);
    }
    *folder = strs_join(a, names, "/");
    return true;
}

/* Whether every row from the first picked to the last has the same bytes, and none is null. */
static bool is_constant(const Column *c, Pick pick) {
    size_t first = pick_row(pick, 0), last = pick_row(pick, pick.count - 1);
    size_t width = column_width(c->type);
    if (!width) return true;
    for (size_t word = first / 64; c->valid && word <= last / 64; word++)
        TRY(c->valid[word] == UINT64_MAX);
    const char *start = (const char *)c->values + first * width;
    return memcmp(start, start + width, (last - first) * width) == 0;
}

static uint64_t hash_value(const Column *c, size_t row, size_t width) {
    if (!column_has(c, row)) return UINT64_C(0x5BD1E9955BD1E995);
    if (width == sizeof(uint32_t)) return ((const uint32_t *)c->values)[row];
    if (width <= sizeof(uint64_t)) return (uint64_t)column_integer(c, row);
    Bytes value = value_bytes(c, row);
    return XXH3_64bits(value.data, value.len);
}

/* Hashes the keys that vary. Returns how many do; `exact` says that equal hashes mean equal keys.
 */
static size_t hash_rows(const Partitioning *p, const Batch *batch, Pick pick, uint64_t *hashes,
                        bool *exact) {
    size_t varied = 0;
    for (size_t key = 0; key < p->keys.len; key++) {
        const Column *c = key_column(p, batch, key);
        if (is_constant(c, pick)) continue;
        size_t width = column_width(c->type);
        for (size_t i = 0; i < pick.count; i++)
            hashes[i] = mix((varied ? hashes[i] : 0) + hash_value(c, pick_row(pick, i), width));
        *exact = !varied++ && width <= sizeof(uint32_t);
    }
    return varied;
}

static bool same_keys(const Partitioning *p, const Batch *batch, size_t x, size_t y) {
    for (size_t key = 0; key < p->keys.len; key++) {
        const Column *c = key_column(p, batch, key);
        TRY(column_has(c, x) == column_has(c, y));
        if (column_has(c, x)) TRY(text_compare(value_bytes(c, x), value_bytes(c, y)) == 0);
    }
    return true;
}

/* Numbers and counts the slices. Meanwhile each one's `first` is the place of its first row. */
static void find_slices(const Partitioning *p, const Batch *batch, Pick pick, bool exact,
                        Split *s) {
    memset(s->slots, 0, sizeof s->slots);
    s->count = 0;
    for (size_t i = 0; i < pick.count; i++) {
        size_t slot = s->hashes[i] / (UINT64_MAX / COUNT(s->slots) + 1);
        for (; s->slots[slot]; slot = (slot + 1) % COUNT(s->slots)) {
            size_t first = s->slices[s->slots[slot] - 1].first;
            if (s->hashes[first] == s->hashes[i] &&
                (exact || same_keys(p, batch, pick_row(pick, first), pick_row(pick, i))))
                break;
        }
        if (!s->slots[slot]) {
            s->slices[s->count++] = (Pick){NULL, i, 0};
            s->slots[slot] = (uint16_t)s->count;
        }
        s->slice_of[i] = s->slots[slot] - 1;
        s->slices[s->slice_of[i]].count++;
    }
}

void partition_split(const Partitioning *p, const Batch *batch, Pick pick, Split *s) {
    bool exact = false;
    if (!hash_rows(p, batch, pick, s->hashes, &exact)) {
        s->slices[0] = pick;
        s->count = 1;
        return;
    }
    find_slices(p, batch, pick, exact, s);
    uint16_t *next = s->slots; /* which have done their work */
    for (size_t i = 0, start = 0; i < s->count; start += s->slices[i++].count) {
        s->slices[i] = (Pick){s->rows + start, 0, s->slices[i].count};
        next[i] = (uint16_t)start;
    }
    for (size_t i = 0; i < pick.count; i++)
        s->rows[next[s->slice_of[i]]++] = (uint32_t)pick_row(pick, i);
}
