#include "format/text/block.h"

#include "format/text/bounds.h"
#include "format/text/utf8.h"

static size_t words_for(size_t rows) { return (rows + 63) / 64; }

static size_t slot_bytes(const Slot *slot, size_t room) {
    return room * column_width(slot->column->type) + room / 8;
}

/* Gives it `room`, a multiple of 64, in memory of slot_bytes. */
static void slot_move(Slot *slot, char *to, size_t room) {
    size_t width = column_width(slot->column->type);
    uint64_t *valid = memset(to + room * width, 0, room / 8);
    if (slot->room) {
        memcpy(to, slot->values, slot->room * width);
        memcpy(valid, slot->valid, slot->room / 8);
    }
    slot->values = to;
    slot->valid = valid;
    slot->room = room;
}

void slot_grow(Arena *a, Slot *slot, size_t rows) {
    if (rows <= slot->room) return;
    size_t room = words_for(MAX(rows, slot->room * 2)) * 64;
    slot_move(slot, arena_resize(a, NULL, slot_bytes(slot, room)), room);
    for (size_t i = 0; slot->kind == TYPE_STRUCT && i < slot->column->type->fields.len; i++)
        slot_grow(a, &slot->children[i], room);
}

static bool slot_has(const Slot *slot, size_t row) { return slot->valid[row / 64] >> row % 64 & 1; }

void slot_clear_from(Slot *slot, size_t first, size_t end) {
    if (slot->kind == TYPE_LIST) {
        size_t kept = first;
        while (kept && !slot_has(slot, kept - 1)) kept--;
        const Span *last = kept ? (const Span *)slot->values + kept - 1 : &(Span){0};
        slot_clear_from(slot->children, last->offset + last->len, slot->used);
        slot->used = last->offset + last->len;
    }
    for (size_t i = 0; slot->kind == TYPE_STRUCT && i < slot->column->type->fields.len; i++)
        slot_clear_from(&slot->children[i], first, end);
    if (first >= end) return;
    slot->valid[first / 64] &= ((uint64_t)1 << first % 64) - 1;
    for (size_t word = first / 64 + 1; word < words_for(end); word++) slot->valid[word] = 0;
}

static double slot_number(const Slot *slot, size_t row) {
    if (slot->kind == TYPE_DOUBLE) return ((const double *)slot->values)[row];
    if (slot->kind == TYPE_FLOAT) return ((const float *)slot->values)[row];
    switch (column_width(slot->column->type)) {
    case 1: return ((const int8_t *)slot->values)[row];
    case 2: return ((const int16_t *)slot->values)[row];
    case 4: return ((const int32_t *)slot->values)[row];
    case 8: return (double)((const int64_t *)slot->values)[row];
    default: return (double)((const Int128 *)slot->values)[row];
    }
}

/* Every number of a CSV file comes through here, so the usual types have loops that vectorise.
 * Integers so large that 64 of them overflow are identifiers, whose sum is of no use. */
static double sum_of_64(const Slot *slot, size_t first, uint64_t valid) {
    enum { LANES = 4 };
    double sums[LANES] = {0};
    if (slot->kind == TYPE_INT64) {
        const uint64_t *values = (const uint64_t *)slot->values + first;
        uint64_t sum = 0;
        if (!~valid) {
#pragma GCC unroll 64
            for (int i = 0; i < 64; i++) sum += values[i];
        }
        for (valid = ~valid ? valid : 0; valid; valid &= valid - 1)
            sum += values[__builtin_ctzll(valid)];
        return (double)(int64_t)sum;
    }
    if (slot->kind == TYPE_DOUBLE && !~valid) {
#pragma GCC unroll 64
        for (size_t i = 0; i < 64; i++)
            sums[i % LANES] += ((const double *)slot->values)[first + i];
    } else if (slot->kind == TYPE_FLOAT && !~valid) {
#pragma GCC unroll 64
        for (size_t i = 0; i < 64; i++) sums[i % LANES] += ((const float *)slot->values)[first + i];
    } else {
        for (; valid; valid &= valid - 1)
            *sums += slot_number(slot, first + (size_t)__builtin_ctzll(valid));
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
}

double slot_sum(const Slot *slot, size_t rows) {
    double sum = 0;
    if (slot->kind < TYPE_INT8 || slot->kind > TYPE_DECIMAL) return 0;
    for (size_t first = 0; first < rows; first += 64)
        sum += sum_of_64(slot, first,
                         slot->valid[first / 64] & UINT64_MAX >> (64 - MIN(64, rows - first)));
    for (int i = 0; slot->kind == TYPE_DECIMAL && i < slot->column->type->scale; i++) sum /= 10;
    return sum;
}

static void slot_show(Slot *slot, size_t rows) {
    uint64_t missing = 0;
    for (size_t word = 0; word < rows / 64; word++) missing |= ~slot->valid[word];
    if (rows % 64) missing |= ~slot->valid[rows / 64] << (64 - rows % 64);
    slot->column->values = slot->values;
    slot->column->valid = missing ? slot->valid : NULL;
    for (size_t i = 0; i < slot->column->type->fields.len; i++)
        slot_show(&slot->children[i], slot->kind == TYPE_LIST ? slot->used : rows);
}

static void end_batch(void *work) { arena_free(((Work *)work)->batch_arena); }

void work_start(Work *w) {
    enum { BATCH_CELLS = 1 << 19, FEWEST_ROWS = 64, MOST_ROWS = 2048, MOST_JSON_ROWS = 512 };
    size_t count = w->plan ? w->plan->targets.len : 0;
    w->batch_rows = MAX(FEWEST_ROWS, MIN(MOST_ROWS, BATCH_CELLS / (count + 1)));
    /* JSON fills all its columns at once, so they have to fit the cache together. */
    if (w->block->layout->format == FORMAT_JSON) w->batch_rows = MIN(w->batch_rows, MOST_JSON_ROWS);
    w->batch_rows = MIN(w->batch_rows, w->block->text.len + 1);
    w->batch_arena = arena_new();
    arena_defer(w->arena, end_batch, w);
    w->at = w->line_at = w->block->text.data;
    w->line = w->block->line;
    w->slots = NEW_ARRAY(w->arena, Slot, count);
    Column *columns = NEW_ARRAY(w->arena, Column, count);
    for (size_t i = 0; i < count; i++) {
        const Target *target = &w->plan->targets.items[i];
        columns[i] = (Column){target->verdict.type, .children = columns + target->children};
        w->slots[i] = (Slot){
            target,
            target->verdict.type->kind,
            &columns[i],
            .children = w->slots + target->children,
        };
        memcpy(w->slots[i].date, "1970-01-01", sizeof w->slots[i].date);
    }
    size_t room = words_for(w->batch_rows) * 64, size = 0;
    for (size_t i = ROOT_TARGET; i < count; i++) size += slot_bytes(&w->slots[i], room);
    char *memory = buf_reserve(&w->room->slots, size);
    for (size_t i = ROOT_TARGET; i < count; memory += slot_bytes(&w->slots[i++], room))
        slot_move(&w->slots[i], memory, room);
}

bool work_add_node(Work *w, Node *parent, const char *name, Node **out, Err *err) {
    /* Far more than can be columns, since some may yet turn out to be keys of a lookup table. */
    enum { MOST_NEW_NODES = 20 * MOST_COLUMNS };
    if (++w->new_nodes > MOST_NEW_NODES || parent->fields.len >= MOST_COLUMNS) {
        err_set(err, ERR_INPUT, "there are more than %d columns, which is the limit", MOST_COLUMNS);
        return err_at(err, w->block->file, work_line(w, w->at));
    }
    *out = node_add(w->arena, parent, name, w->next_rank++);
    w->misfit = true;
    return true;
}

int64_t work_line(Work *w, const char *at) {
    if (at >= w->line_at)
        w->line += lines_count((Bytes){w->line_at, (size_t)(at - w->line_at)});
    else
        w->line -= lines_count((Bytes){at, (size_t)(w->line_at - at)});
    w->line_at = at;
    return w->line;
}

bool work_bad_row(Work *w, Bytes record, const char *reason, Err *err) {
    enum { SHOWN_BYTES = 200 };
    int64_t line = work_line(w, record.data);
    if (!w->options->quarantine_bad_rows) {
        Bytes shown = {record.data, MIN(record.len, SHOWN_BYTES)};
        err_set(err, ERR_INPUT, "%s", reason);
        err_detail(err, "%s%s", utf8_repair(w->arena, shown), shown.len < record.len ? "..." : "");
        bool is_csv = w->block->layout->format == FORMAT_CSV;
        const char *advice =
            is_csv && w->block->starts_file && !w->rows
                ? "If the file's layout was misread, set sep, quote, skip or header. Or set"
                : "Fix the file, or set";
        err_hint(err, "%s badRows to quarantine (--bad-rows quarantine) to put such rows aside.",
                 w->advice ? str_fmt(w->arena, "%s Or set", w->advice) : advice);
        return err_at(err, w->block->file, line);
    }
    w->bad_bytes += record.len + strlen(reason) + sizeof(BadRow);
    PUSH(w->arena, &w->bad_rows,
         (BadRow){line, utf8_repair(w->arena, record), utf8_repair(w->arena, bytes_of(reason))});
    return w->bad_bytes <= MOST_BAD_ROW_BYTES || too_many_bad_rows(w->block->file, err);
}

bool too_many_bad_rows(const char *file, Err *err) {
    err_set(err, ERR_INPUT, "malformed rows take more than %d MiB, which is the limit",
            MOST_BAD_ROW_BYTES >> 20);
    err_hint(err, "Read without badRows to see what is wrong with the first.");
    return err_at(err, file, 0);
}

bool work_flush(Work *w, size_t rows, Err *err) {
    Slot *root = work_slot(w, w->root);
    bool usable = root && rows && !w->misfit;
    Batch batch = {0};
    if (usable) {
        slot_show(root, rows);
        batch = (Batch){root->column->children, w->plan->schema.len, rows};
    }
    w->rows += (int64_t)rows;
    TRY(w->deliver(w, usable ? &batch : NULL, err));
    if (root) slot_clear_from(root, 0, rows);
    arena_free(w->batch_arena);
    w->batch_arena = arena_new();
    return true;
}
