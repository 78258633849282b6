/* aws_config.h: AWS's variables and its two shared files, config and credentials. */
#pragma once

#include "base/str.h"

typedef struct {
    Arena *arena;
    struct aws_profile_collection *profiles; /* NULL if neither file has anything */
    const char *profile;                     /* the one in use */
} AwsConfig;

/* Fails if a file is malformed, or lacks the chosen profile. `*out` lives as long as `a`. */
MUST_USE bool aws_config_read(Arena *a, AwsConfig *out, Err *err);
bool aws_config_has(const AwsConfig *c, const char *profile);
/* These three give NULL for what is absent or empty. */
const char *aws_config_get(const AwsConfig *c, const char *profile, const char *key);
const char *aws_variable(const char *name);
/* The variable, or failing that the key of the profile in use. */
const char *aws_config_setting(const AwsConfig *c, const char *variable, const char *key);
/* As aws_endpoint. */
MUST_USE bool aws_config_endpoint(const AwsConfig *c, const char *service, const char **out,
                                  Err *err);
