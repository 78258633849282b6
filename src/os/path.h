/* path.h: the names of local files. Inside tarn their parts are divided by "/" on every system, so
 * a path from a user or from the system goes through path_with_slashes once, as it enters.
 * A root is "/", and on Windows also "C:/" or "//server/share/". */
#pragma once

#include "base/str.h"

const char *path_join(Arena *a, const char *folder, const char *name); /* a name with a root wins */
const char *path_folder(Arena *a, const char *path); /* "." if there is none; a root's is itself */
const char *path_name(const char *path);
const char *path_extension(const char *path); /* with its dot, or "" */
const char *path_stem(Arena *a, const char *path);
/* From the working folder, without touching the disk. It takes what path_with_slashes takes. */
const char *path_absolute(Arena *a, const char *path);
/* `path` without the leading `folder`, if it is inside it. */
const char *path_relative(const char *folder, const char *path);
/* Whether a path that should stay below some folder has a root, or climbs with "..". */
bool path_leads_outside(Arena *a, const char *path);
/* Equal for two paths that differ only in what this system ignores. */
const char *path_key(Arena *a, const char *path);
bool path_is_url(const char *path);

/* The rest differs by system; see path_rules.c. */

extern const bool PATHS_IGNORE_CASE;
/* 0 for a relative path. */
size_t path_root_length(const char *path);
/* A URL stays as it is, as does everything on a system where a name can hold a backslash. */
const char *path_with_slashes(Arena *a, const char *path);
/* With the working folder, or its drive, in front if it needs one. */
const char *path_rooted(Arena *a, const char *path);
/* Whether the system would take this name for a device, as Windows takes "aux.csv", or alter it. */
bool path_name_is_reserved(const char *name);
/* What to hand to the system or to a library. This is `path` itself, unless Windows needs its \\?\
 * form: for one that is long, or that exists under a reserved name. */
const char *path_for_system(Arena *a, const char *path);
/* path_name, in the case that the disk has it in, if that ignores case and has it. */
const char *path_stored_name(Arena *a, const char *path);
