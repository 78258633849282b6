#include "ingest/input.h"

#include "db/scan.h"

bool inputs_open(Arena *a, Conn *conn, InputFiles files, const ReadOptions *options,
                 const json_t *evidence, InputSet *out, Err *err) {
    *out = (InputSet){.inputs = NEW_ARRAY(a, Input, files.len)};
    out->evidence = json_keep(a, evidence ? json_deep_copy(evidence) : json_object());
    for (size_t i = 0; i < files.len; i++) {
        const InputFile *file = &files.items[i];
        if ((options->format ? options->format : format_of(a, file->name)) != FORMAT_PARQUET)
            return fail(err, ERR_INPUT, "file \"%s\" is not Parquet", file->name);
        if (!conn_describe(conn, a, scan_parquet(a, file->path), &out->inputs[i].shape, err))
            return err_at(err, file->name, 0);
    }
    return true;
}
