/* cell.h: what one value of a text file could be. */
#pragma once

#include "format/text/dates.h"
#include "format/text/numbers.h"

typedef enum {
    CELL_BARE,    /* CSV */
    CELL_QUOTED,  /* CSV, without its quotes */
    CELL_STRING,  /* JSON, unescaped: text, unless it is an ISO date or time */
    CELL_LITERAL, /* JSON: a number, true or false */
} CellKind;

/* At least 16 readable bytes follow its last. */
typedef struct {
    const char *data;
    uint32_t len;
    CellKind kind;
} Cell;
static inline Bytes cell_bytes(Cell cell) { return (Bytes){cell.data, cell.len}; }

/* What a value, or any value of a column, has shown. Lakes store these bits: only add to them. */
typedef uint64_t Seen;
#define SEEN_TEXT ((Seen)1 << 0)
#define SEEN_MISSING ((Seen)1 << 1) /* "" or NA: null, unless the column is text */
#define SEEN_BOOL ((Seen)1 << 2)
#define SEEN_NUMBER ((Seen)1 << 3)
#define SEEN_NEGATIVE ((Seen)1 << 4)
#define SEEN_FRACTION ((Seen)1 << 5)        /* under either decimal mark: 1e-5, or JSON's 1.5 */
#define SEEN_DOT_POINT ((Seen)1 << 6)       /* 1.5 */
#define SEEN_COMMA_POINT ((Seen)1 << 7)     /* 1,5 */
#define SEEN_DOT_EITHER ((Seen)1 << 8)      /* 1.234 */
#define SEEN_COMMA_EITHER ((Seen)1 << 9)    /* 1,234 */
#define SEEN_DOT_GROUPS ((Seen)1 << 10)     /* 1.234.567 */
#define SEEN_COMMA_GROUPS ((Seen)1 << 11)   /* 1,234,567 */
#define SEEN_PLUS ((Seen)1 << 12)           /* +15550100, which may be a telephone number */
#define SEEN_NUMBER_OR_CODE ((Seen)1 << 13) /* 12E3, or 555 010 200 */
#define SEEN_OVER_INT64 ((Seen)1 << 14)
#define SEEN_OVER_DOUBLE ((Seen)1 << 15)
#define SEEN_OVER_FLOAT ((Seen)1 << 16)
#define SEEN_INFINITE ((Seen)1 << 17)
#define SEEN_DATE ((Seen)1 << 18)
#define SEEN_TIME ((Seen)1 << 19)
#define SEEN_ZONED ((Seen)1 << 20)
#define SEEN_DATE_OR_CODE ((Seen)1 << 21) /* 20-11-05 */
#define SEEN_ORDER_MATTERS ((Seen)1 << 22)
#define SEEN_NOT_DMY ((Seen)1 << 23)
#define SEEN_NOT_MDY ((Seen)1 << 24)
#define SEEN_NOT_YMD ((Seen)1 << 25)
#define SEEN_OBJECT ((Seen)1 << 26)
#define SEEN_ARRAY ((Seen)1 << 27)
#define SEEN_FREE_FORM ((Seen)1 << 28) /* JSON of no one shape */
#define SEEN_IN_COMMA_FILE ((Seen)1 << 29)
#define SEEN_IN_SEMICOLON_FILE ((Seen)1 << 30)
#define SEEN_LOADED_AS_DOT ((Seen)1 << 31) /* the decimal mark of rows already stored */
#define SEEN_LOADED_AS_COMMA ((Seen)1 << 32)
#define SEEN_GROUPED ((Seen)1 << 33)         /* 1,250.5 or 1'250 */
#define SEEN_DATE_OR_VERSION ((Seen)1 << 34) /* 20.10.17; in place of SEEN_DATE */
#define SEEN_FAR_AS_DMY ((Seen)1 << 35)      /* in that order, 17/6/47 would be far in the future */
#define SEEN_FAR_AS_MDY ((Seen)1 << 36)
#define SEEN_FAR_AS_YMD ((Seen)1 << 37)
#define SEEN_NAN ((Seen)1 << 38) /* bare, in JSON: null, unless the column is of numbers */

#define SEEN_MOMENT (SEEN_DATE | SEEN_DATE_OR_VERSION | SEEN_TIME | SEEN_ZONED)
#define SEEN_FAR (SEEN_FAR_AS_DMY | SEEN_FAR_AS_MDY | SEEN_FAR_AS_YMD)
#define SEEN_TYPED (SEEN_BOOL | SEEN_NUMBER | SEEN_INFINITE | SEEN_MOMENT)
#define SEEN_SCALAR (SEEN_TEXT | SEEN_MISSING | SEEN_TYPED)
#define SEEN_NEEDS_DOT (SEEN_DOT_POINT | SEEN_COMMA_GROUPS)
#define SEEN_NEEDS_COMMA (SEEN_COMMA_POINT | SEEN_DOT_GROUPS)
#define SEEN_EITHER_MARK (SEEN_DOT_EITHER | SEEN_COMMA_EITHER)
#define SEEN_MARK (SEEN_NEEDS_DOT | SEEN_NEEDS_COMMA | SEEN_EITHER_MARK)
#define SEEN_ORDER (SEEN_ORDER_MATTERS | SEEN_NOT_DMY | SEEN_NOT_MDY | SEEN_NOT_YMD)

/* The date orders that `seen` allows, and the reverse. */
static inline int seen_orders(Seen seen) { return ~(int)(seen / SEEN_NOT_DMY << 1) & ORDER_ANY; }
static inline Seen seen_only(int orders) {
    return (Seen)((~orders & ORDER_ANY) >> 1) * SEEN_NOT_DMY;
}

/* What a date shows if it is far in the future under these orders. */
static inline Seen seen_far(int orders) { return (Seen)(orders >> 1) * SEEN_FAR_AS_DMY; }

typedef struct {
    Seen seen;
    Bytes word;       /* without spaces around it */
    int whole, scale; /* of a number, the most under either mark */
    bool is_dot, is_comma, is_moment, truth;
    Number dot, comma; /* under each decimal mark; may be set for text too, such as 007 */
    Moment moment;
    double special; /* under SEEN_INFINITE or SEEN_NAN */
} Reading;

/* Noted even in a text column, where it shows a conflict of types. */
static inline Seen literal_family(Cell cell) {
    return *cell.data == 't' || *cell.data == 'f' ? SEEN_BOOL : SEEN_NUMBER;
}

static inline bool cell_is_nan(Cell cell) { return cell.kind == CELL_LITERAL && *cell.data == 'N'; }
/* Whether the cell is null in a column of any type. */
bool cell_is_null(Cell cell, const ReadOptions *options);
void cell_read(Cell cell, const ReadOptions *options, Reading *out);
