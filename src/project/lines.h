/* lines.h: finding the line of the user's file that a setting or a line of SQL came from. */
#pragma once

#include "project/project.h"
#include "project/tree.h"

/* A place that moves forward through a file. It stays where it is when a search finds nothing. */
typedef struct {
    const char *file, *text, *at;
    int line;
} Finder;

Finder finder_at(Tree *tree, const char *file, int line);
bool finder_seek(Finder *f, const char *text);
/* The name, perhaps in quotes, before a colon. */
bool finder_seek_key(Finder *f, const char *key);

/* Where one of an action's statements was written. */
typedef struct {
    const char *sql;
    /* In a SQLX file: the piece's index, and then the newlines that each placeholder gave. */
    const json_t *piece;
    int near_line; /* otherwise: the line on which it probably starts */
} Statement;

/* The statement is borrowed, and action->file must be set. */
void origin_note(Arena *a, Tree *tree, Action *action, Statement statement);
