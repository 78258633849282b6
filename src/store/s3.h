/* s3.h: a store under a prefix of an S3 bucket, for the files of this folder. */
#pragma once

#include "store/backend.h"
#include "store/s3_request.h"

#include <stdatomic.h>

typedef struct {
    Store base;
    Bucket *bucket;
    const char *prefix; /* "", or ending in a slash */
    atomic_bool honours_conditions;
} S3Store;

/* s3_send, where the request's key is one of the store's. */
MUST_USE bool s3_call(Store *s, Arena *a, S3Request request, S3Reply *out, Err *err);

MUST_USE bool s3_upload(Store *s, Arena *a, const char *key, Upload **out, Err *err);
MUST_USE bool s3_upload_write(Upload *u, Arena *scratch, Bytes bytes, Err *err);
MUST_USE bool s3_upload_finish(Upload *u, Arena *scratch, Err *err);
