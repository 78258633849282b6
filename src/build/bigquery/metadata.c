#include "build/bigquery/metadata.h"

#include "os/hash.h"

const char *metadata_hash(const Target *t) {
    const json_t *said = t->described;
    return said ? hash_bytes(t->arena, bytes_of(json_text(t->arena, said))) : NULL;
}

static json_t *find_field(json_t *holder, StrList path) {
    EACH (name, path) {
        json_t *fields = json_object_get(holder, "fields"), *field;
        size_t i;
        holder = NULL;
        json_array_foreach (fields, i, field)
            if (str_eq_nocase(json_get_text(field, "name"), *name)) holder = field;
    }
    return holder;
}

bool metadata_apply(Target *t, Err *err) {
    Arena *a = t->arena;
    const json_t *said = t->described, *column;
    json_t *schema = json_object_get(t->table, "schema"),
           *columns = json_object_get(said, "columns");
    size_t i;
    json_array_foreach (columns, i, column) {
        json_t *field = find_field(schema, json_get_texts(a, column, "path"));
        json_t *text = json_object_get(column, "description"),
               *tags = json_object_get(column, "bigqueryPolicyTags");
        if (field && text) json_object_set(field, "description", text);
        if (field && tags)
            json_object_set_new(field, "policyTags", json_pack("{sO}", "names", tags));
    }
    json_t *patch = json_keep(
        a, json_pack("{sO* sO* sO*}", "description", json_object_get(said, "description"), "labels",
                     json_object_get(said, "bigqueryLabels"), "schema", columns ? schema : NULL));
    return !t->table || !json_object_size(patch) ||
           bigquery_call(t->bigquery, a, "PATCH", bigquery_table_path(a, t->name), patch, &t->table,
                         err);
}
