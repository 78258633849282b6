/* aws_roles.h: temporary credentials from AWS's services. Each function sets
 * the credentials of `*aws`, which live as long as the config's arena, and reads its region and
 * certificates. One thread at a time. */
#pragma once

#include "store/aws.h"
#include "store/aws_config.h"

typedef struct {
    const char *arn;
    const char *session, *external_id; /* may be NULL */
    const char *token_file; /* of a web identity; with NULL, the credentials in `*aws` ask */
} AwsRole;

MUST_USE bool aws_role_assume(const AwsConfig *c, AwsRole role, AwsSettings *aws, Err *err);
/* Where ECS, or EKS Pod Identity, says that a container's credentials are; NULL if nowhere. */
const char *aws_container_url(Arena *a);
MUST_USE bool aws_role_of_container(const AwsConfig *c, AwsSettings *aws, Err *err);
/* ERR_MISSING if EC2's metadata service is turned off, is not there, or has no role to give. */
MUST_USE bool aws_role_of_instance(const AwsConfig *c, AwsSettings *aws, Err *err);
