/* command.h: one command of the program. The file cmd_NAME.c defines `const Command CMD_NAME`, and
 * the build lists them all. Results go to standard output, and messages to standard error. */
#pragma once

#include "lake/lake.h"
#include "project/select.h"

/* A table of options ends with a zeroed one. An entry with only `include` adds that table. */
typedef struct Option {
    const char *name;
    const char *value; /* what help calls its argument; NULL for a switch. A list ends in "..." */
    const char *help;
    char letter;
    const struct Option *include;
} Option;

typedef struct {
    Arena *arena;     /* ends with the command */
    StrList operands; /* as many as the command allows */
    LIST(struct GivenOption) given;
    bool alone;          /* set before args_open_lake, to keep other commands out of the project */
    bool suits_bigquery; /* likewise, by a command that needs no tables in the lake */
    const char *command; /* its name */
} Args;

struct GivenOption {
    const char *name, *value;
};

typedef enum {
    GROUP_BUILD,
    GROUP_DATA,
    GROUP_SERVE,
    GROUP_LAKE,
    GROUP_INTERNAL /* not listed */
} CommandGroup;

typedef struct {
    const char *name, *operands;    /* operands as help shows them: "SOURCE FILE" */
    int min_operands, max_operands; /* -1: any number */
    CommandGroup group;
    const char *summary, *example;
    const Option *options;
    /* False ends with status 2 for ERR_USAGE and otherwise 1. An empty message is not printed. */
    bool (*run)(Args *args, Err *err);
    bool takes_paths; /* as operands. An option takes one if its value is FILE, FOLDER or DIR */
} Command;

/* Ends with NULL. */
extern const Command *const COMMANDS[];

/* For a failure that the command has already shown. */
#define fail_shown(err) fail(err, ERR_INPUT, "%s", "")

bool args_has(const Args *args, const char *name);
/* The last value given, or NULL. */
const char *args_text(const Args *args, const char *name);
/* Every value given, split at commas. */
StrList args_list(const Args *args, const char *name);
/* These leave `*out` alone if the option is absent. */
MUST_USE bool args_count(const Args *args, const char *name, int64_t *out, Err *err);
MUST_USE bool args_millis(const Args *args, const char *name, int64_t *out, Err *err);

extern const Option PROJECT_OPTIONS[];  /* --env, --vars, --schema-suffix, --definitions */
extern const Option LIMIT_OPTIONS[];    /* --threads, --memory */
extern const Option SELECTOR_OPTIONS[]; /* --actions, --tags, --select, --include-* */

ProjectOptions args_project_options(const Args *args);
Selectors args_selectors(const Args *args);
/* Spills under `folder`/.tarn, or in the system's temporary folder if that is NULL. */
MUST_USE bool args_open_db(const Args *args, const char *folder, Db **out, Err *err);
/* Loads the project in the working folder, with its actions or only its settings, and its lake. */
MUST_USE bool args_open_lake(const Args *args, bool with_actions, Lake **out, Err *err);
