/* err.h: the one error type. The caller supplies an Err, a function that fails fills it and returns
 * false, and TRY passes that up. A message is one lower-case line of fact; advice goes in the hint.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef enum {
    ERR_INPUT = 1, /* the user's data, SQL or settings are at fault */
    ERR_USAGE,     /* the command could not start: exit status 2 */
    ERR_MISSING,   /* no such file, key or table */
    ERR_CONFLICT,  /* another writer got there first */
    ERR_IO,        /* may work next time; a write may have landed */
    ERR_ENGINE,    /* DuckDB or Spark refused or failed a statement */
    ERR_CHECK,     /* a check blocked publication */
    ERR_CANCELLED,
} ErrKind;

/* Holds its own text, so it outlives any arena. `file` and `line` are the user's; 0 is no line. */
typedef struct {
    ErrKind kind;
    char msg[1024], detail[2048], hint[512], file[512];
    int64_t line;
} Err;

/* Replaces everything in `err`. The arguments may point into it. */
void err_set(Err *err, ErrKind kind, const char *fmt, ...) PRINTF(3, 4);
void err_hint(Err *err, const char *fmt, ...) PRINTF(2, 3);
void err_detail(Err *err, const char *fmt, ...) PRINTF(2, 3);
/* Puts "CONTEXT: " in front of the message. */
void err_context(Err *err, const char *fmt, ...) PRINTF(2, 3);
/* Names the place, unless a more exact one has been named already. */
void err_locate(Err *err, const char *file, int64_t line);

/* These two are false where the compiler and the analyser can see it. */
static inline bool err_false(void) { return false; }
#define fail(...) (err_set(__VA_ARGS__), err_false())
#define err_at(err, file, line) (err_locate(err, file, line), err_false())

#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (!(call)) return false;                                                                 \
    } while (0)
