/* err.h: the one error type. The caller supplies an Err, a function that fails fills it and returns
 * false, and TRY passes that up. A message is one lower-case line of fact; advice goes in the hint.
 */
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#ifdef __clang__
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else /* to GCC, "printf" may mean an older dialect than C99's */
#define PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#endif

typedef enum {
    ERR_INPUT = 1, /* the user's data, SQL or settings are at fault */
    ERR_USAGE,     /* the command could not start: exit status 2 */
    ERR_MISSING,   /* no such file, key or table */
    ERR_CONFLICT,  /* another writer got there first */
    ERR_IO,        /* may work next time; a write may have landed */
    ERR_ENGINE,    /* DuckDB or Spark refused or failed a statement */
    ERR_CHECK,     /* a check blocked publication */
    ERR_DAMAGED,   /* a file of the lake is missing or is not what was written */
    ERR_CANCELLED,
} ErrKind;

/* What an engine's failure was, where a caller acts on it. */
typedef enum {
    CAUSE_OTHER,
    CAUSE_NO_TABLE, /* `subject` is the name as the engine has it: NAME or SCHEMA.NAME */
    CAUSE_NO_MEMORY,
    CAUSE_ABORTED,     /* the transaction has failed, and takes only ROLLBACK */
    CAUSE_FILE_HELD,   /* a database file that this process has attached already */
    CAUSE_UNSUPPORTED, /* tarn lacks a part of the dialect; the SQL may be right */
} ErrCause;

/* The line of SQL at which a statement failed. */
typedef struct {
    char text[640]; /* empty if there is none */
    int caret;      /* the terminal column of the fault, from 0 */
    int shown_at;   /* where in the detail it is shown */
} Excerpt;

/* Holds its own text, so it outlives any arena. `file` and `line` are the user's; 0 is no line. */
typedef struct {
    ErrKind kind;
    char msg[1024], detail[2048], hint[512], file[512];
    int64_t line;
    ErrCause cause;
    char subject[512];
    Excerpt excerpt;
} Err;

/* Replaces everything in `err`. The arguments may point into it. */
void err_set(Err *err, ErrKind kind, const char *fmt, ...) PRINTF(3, 4);
void err_hint(Err *err, const char *fmt, ...) PRINTF(2, 3);
/* Replaces the detail, and with it any excerpt. */
void err_detail(Err *err, const char *fmt, ...) PRINTF(2, 3);
/* Shows the excerpt, if there is one, at the end of the detail: after a label such as "LINE 3:",
 * and above its caret. A later call replaces the label. */
void err_label_excerpt(Err *err, const char *fmt, ...) PRINTF(2, 3);
/* For SQL that the user did not write. */
void err_drop_excerpt(Err *err);
/* Puts "CONTEXT: " in front of the message. */
void err_context(Err *err, const char *fmt, ...) PRINTF(2, 3);
/* Names the place, unless a more exact one has been named already. */
void err_locate(Err *err, const char *file, int64_t line);

/* Text that is too long for its field goes through `redact` before it is cut, since half a secret
 * could no longer be recognised. */
typedef const char *(*Redactor)(Arena *a, const char *text);
void err_redact_with(Redactor redact);

/* These two are false where the compiler and the analyser can see it. */
static inline bool err_false(void) { return false; }
#define fail(...) (err_set(__VA_ARGS__), err_false())
#define err_at(err, file, line) (err_locate(err, file, line), err_false())

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (!(call)) return false;                                                                 \
    } while (0)
