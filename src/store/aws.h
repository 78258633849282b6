/* aws.h: where S3 is and who is asking, from the AWS_* variables and the shared profile files.
 * No metadata service is ever asked. Any thread may call. */
#pragma once

#include "base/str.h"

typedef struct {
    const char *key_id, *secret, *token; /* `key_id` is NULL for anonymous requests */
    const char *region;
    const char *endpoint;  /* "http://host:port", with no slash at its end; NULL for AWS itself */
    const char *ca_bundle; /* may be NULL */
    int attempts;          /* at each request */
} AwsSettings;

/* Cheap after the first call, until credentials from a process are about to expire. The result
 * lasts as long as the process, and is the same pointer until it changes. */
MUST_USE bool aws_settings(const AwsSettings **out, Err *err);
