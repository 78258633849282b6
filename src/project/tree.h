/* tree.h: the text files of a project, in its folder or as committed on a git ref.
 * Paths are relative to the folder. Nothing outside it can be read, by any path or link.
 * Every failure is ERR_USAGE. One thread at a time. */
#pragma once

#include "base/str.h"

typedef struct Tree Tree;

/* A path whose first part exists in `copy`, which may be NULL, is read from there. */
Tree *tree_of_folder(Arena *a, const char *folder, const char *copy);
/* Installed packages are not committed, so node_modules still comes from the folder. */
MUST_USE bool tree_of_commit(Arena *a, const char *folder, const char *ref, Tree **out, Err *err);

bool tree_has_file(Tree *t, const char *path);
/* Adds the files under `folder`, if it exists, leaving out dot files and node_modules. */
MUST_USE bool tree_list(Tree *t, const char *folder, StrList *paths, Err *err);
/* The text is UTF-8, and lives as long as the tree's arena. */
MUST_USE bool tree_read(Tree *t, const char *path, const char **text, Err *err);
