/* sqlx.h: a SQLX file as its blocks and SQL, and as the JavaScript that declares its action.
 * It splits text exactly as Dataform's lexer does, quirks included, so projects mean the same. */
#pragma once

#include "base/str.h"

typedef enum {
    PART_SQL,
    PART_COMMENT,
    PART_CODE, /* JavaScript; in a piece, a ${...} */
} PartKind;

typedef struct {
    PartKind kind;
    Bytes text;
    int line;
} SqlxPart;

typedef enum { ROLE_BODY, ROLE_WHERE, ROLE_PRE_OPS, ROLE_POST_OPS, ROLE_INPUT } PieceRole;

/* One statement. */
typedef struct {
    PieceRole role;
    LIST(SqlxPart) parts;
    Bytes label;      /* of an input, as written: "a", "b" */
    bool is_replaced; /* by a later block of its role */
} SqlxPiece;

typedef struct {
    const char *file, *text;
    SqlxPart config; /* with its braces; empty if there is none */
    LIST(SqlxPart) scripts;
    LIST(SqlxPiece) pieces;
    int unclosed_line; /* of a ${ that seems to run to the end of the file; else 0 */
} Sqlx;

/* The result borrows `text`. */
MUST_USE bool sqlx_parse(Arena *a, const char *text, const char *file, Sqlx *out, Err *err);

typedef struct {
    const char *code;
    LIST(int) lines; /* for each line of the code, the file's */
} SqlxScript;

/* Each piece becomes a template, tagged by the call __piece(INDEX, LINE). */
SqlxScript sqlx_script(Arena *a, const Sqlx *sqlx);
