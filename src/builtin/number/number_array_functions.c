/* GENERATE_ARRAY, RANGE_BUCKET, and the distances between vectors. */
#include "builtin/number/number_call.h"

#include <stdlib.h>

#define ORDER(x, y) (((x) > (y)) - ((x) < (y)))

static Int128 interval_micros(GsInterval span) {
    return ((Int128)span.months * 30 + span.days) * 86400000000 + span.micros;
}

/* Neither is null or NaN. */
static int compare(GsKind kind, const Datum *x, const Datum *y) {
    switch (kind) {
    case GS_BOOL: return ORDER(x->boolean, y->boolean);
    case GS_NUMERIC: return ORDER(x->numeric, y->numeric);
    case GS_FLOAT64: return ORDER(x->real, y->real);
    case GS_INTERVAL: return ORDER(interval_micros(x->interval), interval_micros(y->interval));
    case GS_STRING:
    case GS_BYTES: {
        size_t shared = MIN(x->text.len, y->text.len);
        int order = shared ? memcmp(x->text.data, y->text.data, shared) : 0;
        return order ? order : ORDER(x->text.len, y->text.len);
    }
    default: return ORDER(x->integer, y->integer);
    }
}

static bool is_nan(GsKind kind, const Datum *x) { return kind == GS_FLOAT64 && isnan(x->real); }

enum { MOST_GENERATED = 1048575 };

/* Moves on to the element at `index`. False if there can be none. */
static bool take_step(GsKind kind, const Datum *start, const Datum *step, size_t index, Datum *at) {
    if (kind == GS_INT64) return !__builtin_add_overflow(at->integer, step->integer, &at->integer);
    if (kind == GS_NUMERIC) return numeric_add(at->numeric, step->numeric, &at->numeric);
    at->real = start->real + (double)index * step->real;
    return isfinite(at->real) || !isfinite(start->real);
}

static bool generate_array(Call *call, Datum *out) {
    GsKind kind = call->types[0]->kind;
    const Datum *start = &call->args[0], *end = &call->args[1], *step = &call->args[2];
    int direction = compare(kind, step, &(Datum){.numeric = 0});
    if (is_nan(kind, start) || is_nan(kind, end) || (kind == GS_FLOAT64 && !isfinite(step->real)))
        return number_call_fail(call, "a bound is NaN, or the step is not finite",
                                "GENERATE_ARRAY");
    if (!direction) return number_call_fail(call, "the step cannot be 0", "GENERATE_ARRAY");

    LIST(Datum) items = {0};
    for (Datum at = *start; compare(kind, &at, end) != direction;) {
        if (items.len == MOST_GENERATED)
            return number_call_fail(call, "too many elements", "GENERATE_ARRAY");
        PUSH(call->arena, &items, at);
        if (!compare(kind, start, end) || !take_step(kind, start, step, items.len, &at)) break;
    }
    *out = (Datum){.items = items.items, .len = items.len};
    return true;
}

static bool check_ordered(Call *call, const char **sql) {
    (void)sql;
    return call->types[0]->kind < GS_JSON ||
           call_fail(call, "RANGE_BUCKET cannot order values of type %s",
                     gs_type_name(call->arena, call->types[0]));
}

static bool range_bucket(Call *call, Datum *out) {
    GsKind kind = call->types[0]->kind;
    const Datum *point = &call->args[0], *bounds = call->args[1].items;
    out->is_null = is_nan(kind, point);
    for (size_t i = 0; i < call->args[1].len && !out->is_null; i++) {
        if (bounds[i].is_null || is_nan(kind, &bounds[i]))
            return call_fail(call, "the boundaries of RANGE_BUCKET cannot be NULL or NaN");
        if (i && compare(kind, &bounds[i - 1], &bounds[i]) > 0)
            return call_fail(call, "the boundaries of RANGE_BUCKET must be in ascending order");
        out->integer += compare(kind, &bounds[i], point) <= 0;
    }
    return true;
}

typedef struct {
    double products, left_squares, right_squares, gap_squares;
    bool is_infinite; /* some magnitude is, or is NaN */
} Sums;

static void add_pair(Sums *sums, double x, double y) {
    sums->products += x * y;
    sums->left_squares += x * x;
    sums->right_squares += y * y;
    sums->gap_squares += (x - y) * (x - y);
    sums->is_infinite |= !isfinite(x) || !isfinite(y);
}

static double magnitude(const Call *call, size_t argument, const Datum *value) {
    const GsType *type = call->types[argument]->element;
    if (type->kind == GS_STRUCT) {
        type = type->fields.items[1].type;
        value = &value->items[1];
    }
    if (type->kind == GS_NUMERIC) return numeric_to_float64(value->numeric);
    return type->kind == GS_INT64 ? (double)value->integer : value->real;
}

static bool sum_dense(Call *call, Sums *sums) {
    const Datum *x = &call->args[0], *y = &call->args[1];
    if (x->len != y->len)
        return call_fail(call, "the vectors have %zu and %zu dimensions", x->len, y->len);
    for (size_t i = 0; i < x->len; i++) {
        if (x->items[i].is_null || y->items[i].is_null)
            return call_fail(call, "a vector cannot hold NULL");
        add_pair(sums, magnitude(call, 0, &x->items[i]), magnitude(call, 1, &y->items[i]));
    }
    return true;
}

static int compare_names(const void *x, const void *y) {
    return compare(GS_STRING, ((const Datum *)x)->items, ((const Datum *)y)->items);
}

static int compare_numbers(const void *x, const void *y) {
    return compare(GS_INT64, ((const Datum *)x)->items, ((const Datum *)y)->items);
}

/* A sparse vector's pairs of dimension and magnitude, in order of dimension. */
static bool sort_sparse(Call *call, const Datum *vector, GsKind kind, Datum **out) {
    for (const Datum *pair = vector->items; pair < vector->items + vector->len; pair++)
        if (pair->is_null || pair->items[0].is_null || pair->items[1].is_null)
            return call_fail(call, "a vector cannot hold NULL");
    *out = arena_copy(call->arena, vector->items, vector->len * sizeof(Datum));
    qsort(*out, vector->len, sizeof(Datum), kind == GS_STRING ? compare_names : compare_numbers);
    for (size_t i = 1; i < vector->len; i++)
        if (!compare(kind, (*out)[i - 1].items, (*out)[i].items))
            return call_fail(call, "a sparse vector cannot name a dimension twice");
    return true;
}

static bool sum_sparse(Call *call, Sums *sums) {
    GsKind kind = call->types[0]->element->fields.items[0].type->kind;
    Datum *x, *y;
    TRY(sort_sparse(call, &call->args[0], kind, &x) && sort_sparse(call, &call->args[1], kind, &y));
    const Datum *x_end = x + call->args[0].len, *y_end = y + call->args[1].len;
    while (x < x_end || y < y_end) {
        int order = x == x_end ? 1 : y == y_end ? -1 : compare(kind, x->items, y->items);
        double left = order <= 0 ? magnitude(call, 0, x++) : 0;
        add_pair(sums, left, order >= 0 ? magnitude(call, 1, y++) : 0);
    }
    return true;
}

typedef enum { COSINE, EUCLIDEAN } Distance;

static bool vector_distance(Call *call, Datum *out) {
    Sums sums = {0};
    TRY(call->types[0]->element->kind == GS_STRUCT ? sum_sparse(call, &sums)
                                                   : sum_dense(call, &sums));
    double size = out->real = sqrt(sums.gap_squares);
    if (call->variant == COSINE) {
        if (sums.left_squares == 0 || sums.right_squares == 0)
            return call_fail(call, "a zero vector has no cosine distance");
        size = sqrt(sums.left_squares) * sqrt(sums.right_squares);
        out->real = 1 - sums.products / size;
    }
    return isfinite(size) || sums.is_infinite ||
           call_fail(call, "FLOAT64 overflow in the distance between vectors");
}

/* The kind of a sparse vector's dimensions, GS_ARRAY for a dense vector, or else GS_STRUCT. */
static GsKind dimensions_of(const GsType *element) {
    if (gs_is_number(element)) return GS_ARRAY;
    if (element->fields.len != 2 || !gs_is_number(element->fields.items[1].type)) return GS_STRUCT;
    GsKind kind = element->fields.items[0].type->kind;
    return kind == GS_INT64 || kind == GS_STRING ? kind : GS_STRUCT;
}

static bool check_vectors(Call *call, const char **sql) {
    (void)sql;
    GsKind kind = dimensions_of(call->types[0]->element);
    return (kind != GS_STRUCT && kind == dimensions_of(call->types[1]->element)) ||
           call_fail(call, "there is no distance between %s and %s",
                     gs_type_name(call->arena, call->types[0]),
                     gs_type_name(call->arena, call->types[1]));
}

#define VECTORS "ARRAY<ANY>, ARRAY<ANY> -> FLOAT64"

const Builtin NUMBER_ARRAY_FUNCTIONS[] = {
    {"generate_array", "INT64, INT64, INT64 = 1 -> ARRAY<INT64>", RUN(generate_array)},
    {"generate_array", "FLOAT64, FLOAT64, FLOAT64 = 1 -> ARRAY<FLOAT64>", RUN(generate_array)},
    {"generate_array", "NUMERIC, NUMERIC, NUMERIC = 1 -> ARRAY<NUMERIC>", RUN(generate_array)},
    {"range_bucket", "T, ARRAY<T> -> INT64", RUN(range_bucket), .choose = check_ordered},
    {"cosine_distance", VECTORS, RUN_AS(vector_distance, COSINE), .choose = check_vectors},
    {"euclidean_distance", VECTORS, RUN_AS(vector_distance, EUCLIDEAN), .choose = check_vectors},
    {0},
};
