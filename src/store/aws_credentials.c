#include "store/aws_credentials.h"

#include "base/calendar.h"
#include "base/json.h"
#include "os/os.h"
#include "os/process.h"
#include "store/aws_roles.h"

enum { PROCESS_TIMEOUT_MS = 120000, MOST_CHAINED_ROLES = 16 };

static bool from_variables(AwsSettings *aws, Err *err) {
    aws->key_id = aws_variable("AWS_ACCESS_KEY_ID");
    aws->secret = aws_variable("AWS_SECRET_ACCESS_KEY");
    aws->token = aws_variable("AWS_SESSION_TOKEN");
    return (aws->key_id && aws->secret) ||
           fail(err, ERR_USAGE, "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are not both set");
}

/* What the process prints is never shown, since it holds secrets. */
static bool from_process(Arena *a, const char *profile, const char *command, AwsSettings *aws,
                         Err *err) {
    const char *argv[] = {OS_NAMES.shell, OS_NAMES.shell_option, command};
    ProcessSpec spec = {{argv, COUNT(argv)}, .timeout_ms = PROCESS_TIMEOUT_MS};
    ProcessResult result;
    TRY(process_run(a, &spec, &result, err));
    if (result.status) {
        err_set(err, ERR_USAGE, "the credential_process of AWS profile \"%s\" ended with status %d",
                profile, result.status);
        err_detail(err, "%.*s", (int)result.errors.len, result.errors.data);
        return false;
    }
    json_t *answer = json_keep(a, json_loadb(result.out.data, result.out.len, 0, NULL));
    const char *expiration = json_get_text(answer, "Expiration");
    aws->key_id = json_get_text(answer, "AccessKeyId");
    aws->secret = json_get_text(answer, "SecretAccessKey");
    aws->token = json_get_text(answer, "SessionToken");
    if (aws->key_id && aws->secret && (!expiration || calendar_parse(expiration, &aws->expires)))
        return true;
    return fail(err, ERR_USAGE,
                "the credential_process of AWS profile \"%s\" did not print credentials as JSON",
                profile);
}

/* Leaves the role aside. */
static bool from_profiles_own(const AwsConfig *c, const char *name, AwsSettings *aws, Err *err) {
    if (aws_config_get(c, name, "sso_session") || aws_config_get(c, name, "sso_start_url")) {
        err_set(err, ERR_USAGE, "AWS profile \"%s\" uses single sign-on", name);
        err_hint(err,
                 "Use a profile with: credential_process = aws configure export-credentials "
                 "--profile %s",
                 name);
        return false;
    }
    aws->key_id = aws_config_get(c, name, "aws_access_key_id");
    aws->secret = aws_config_get(c, name, "aws_secret_access_key");
    aws->token = aws_config_get(c, name, "aws_session_token");
    if (!aws->key_id != !aws->secret)
        return fail(err, ERR_USAGE,
                    "the profile's aws_access_key_id and aws_secret_access_key are not both set");
    const char *command = aws_config_get(c, name, "credential_process");
    return aws->key_id || !command || from_process(c->arena, name, command, aws, err);
}

static bool from_named_source(const AwsConfig *c, const char *source, AwsSettings *aws, Err *err) {
    if (str_eq_nocase(source, "Environment")) return from_variables(aws, err);
    if (str_eq_nocase(source, "EcsContainer")) return aws_role_of_container(c, aws, err);
    if (!str_eq_nocase(source, "Ec2InstanceMetadata"))
        return fail(err, ERR_USAGE,
                    "credential_source takes Environment, EcsContainer or Ec2InstanceMetadata, not "
                    "\"%s\"",
                    source);
    if (aws_role_of_instance(c, aws, err)) return true;
    if (err->kind == ERR_MISSING) err->kind = ERR_USAGE;
    return false;
}

/* A profile that is another's source gives its keys rather than its role, so it can be its own. */
static bool from_profile(const AwsConfig *c, const char *name, int depth, AwsSettings *aws,
                         Err *err) {
    AwsRole role = {.arn = aws_config_get(c, name, "role_arn"),
                    .session = aws_config_get(c, name, "role_session_name"),
                    .external_id = aws_config_get(c, name, "external_id"),
                    .token_file = aws_config_get(c, name, "web_identity_token_file")};
    if (!role.arn || (depth && aws_config_get(c, name, "aws_access_key_id")))
        return from_profiles_own(c, name, aws, err);
    if (depth == MOST_CHAINED_ROLES)
        return fail(err, ERR_USAGE, "the source_profile of AWS profile \"%s\" leads back to it",
                    name);
    const char *profile = aws_config_get(c, name, "source_profile");
    const char *source = aws_config_get(c, name, "credential_source");
    if (profile || source) {
        role.token_file = NULL;
        TRY(profile ? from_profile(c, profile, depth + 1, aws, err)
                    : from_named_source(c, source, aws, err));
    }
    if (aws->key_id || role.token_file) return aws_role_assume(c, role, aws, err);
    err_set(err, ERR_USAGE, "AWS profile \"%s\" has no credentials with which to assume its role",
            name);
    err_hint(err, "Give it a source_profile that has some, a credential_source or a "
                  "web_identity_token_file.");
    return false;
}

bool aws_find_credentials(const AwsConfig *c, AwsSettings *aws, Err *err) {
    if (aws_variable("AWS_ACCESS_KEY_ID") || aws_variable("AWS_SECRET_ACCESS_KEY"))
        return from_variables(aws, err);
    TRY(from_profile(c, c->profile, 0, aws, err));
    if (aws->key_id) return true;
    AwsRole role = {.arn = aws_variable("AWS_ROLE_ARN"),
                    .session = aws_variable("AWS_ROLE_SESSION_NAME"),
                    .token_file = aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE")};
    if (role.arn && role.token_file) return aws_role_assume(c, role, aws, err);
    if (aws_container_url(c->arena)) return aws_role_of_container(c, aws, err);
    return aws_role_of_instance(c, aws, err) || err->kind == ERR_MISSING;
}
