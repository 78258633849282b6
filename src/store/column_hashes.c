#include "store/column_hashes.h"

#include "base/map.h"
#include "os/fs.h"
#include "os/hash.h"

#include <stdlib.h>

struct ColumnHashes {
    Map by_name;
    LIST(Buf *) lists; /* each column's name and parts, less the closing bracket */
    Arena *arena;
};

ColumnHashes *column_hashes_new(Arena *a) {
    ColumnHashes *hashes = NEW(a, ColumnHashes);
    hashes->arena = a;
    return hashes;
}

void column_hashes_add(ColumnHashes *hashes, const char *column, int64_t offset, Bytes bytes) {
    Arena *a = hashes->arena;
    const char *key = str_lower(a, column);
    Buf *list = map_get(&hashes->by_name, key);
    if (list) {
        buf_char(list, ',');
    } else {
        map_put(a, &hashes->by_name, key, list = arena_copy(a, &(Buf){a}, sizeof *list));
        PUSH(a, &hashes->lists, list);
        json_quote(list, bytes_of(key));
        buf_str(list, ":[");
    }
    buf_fmt(list, "[%lld,%zu,\"%s\"]", (long long)offset, bytes.len, hash_bytes(a, bytes));
}

void column_hashes_write(const ColumnHashes *hashes, Buf *out) {
    buf_char(out, '{');
    EACH (list, hashes->lists) {
        if (list != hashes->lists.items) buf_char(out, ',');
        buf_add(out, (*list)->data, (*list)->len);
        buf_char(out, ']');
    }
    buf_str(out, "}\n");
}

bool column_hashes_exist(const char *checksum) { return checksum[strcspn(checksum, "+/")] == '+'; }

/* `*out` is NULL if the tail has changed. */
static bool read_hashes(Arena *a, File *file, int64_t size, const char *checksum, json_t **out,
                        Err *err) {
    char *after;
    int64_t tail_size = strtoll(strchr(checksum, '+') + 1, &after, 10);
    *out = NULL;
    if (*after != ':' || tail_size <= 0 || tail_size > size) return true;
    char *tail = arena_alloc(a, (size_t)tail_size + 1);
    size_t got;
    TRY(file_read(file, size - tail_size, tail, (size_t)tail_size, &got, err));
    return !str_starts(after + 1, hash_bytes(a, (Bytes){tail, got})) ||
           json_parse(a, (Bytes){tail, strcspn(tail, "\n")}, "its columns' hashes", out, err);
}

bool column_hashes_match(Arena *a, const char *path, int64_t size, const char *checksum,
                         StrList columns, bool *out, Err *err) {
    File *file;
    json_t *hashes, *part;
    TRY(file_open(a, path, FILE_READ, &file, err) &&
        read_hashes(a, file, size, checksum, &hashes, err));
    *out = hashes;
    EACH (column, columns) {
        const json_t *parts = json_object_get(hashes, str_lower(a, *column));
        size_t i;
        json_array_foreach (parts, i, part) {
            const char *hash;
            TRY(hash_file_part(a, file, json_integer_value(json_array_get(part, 0)),
                               json_integer_value(json_array_get(part, 1)), &hash, err));
            *out &= str_eq(hash, json_string_value(json_array_get(part, 2)));
        }
    }
    return true;
}
