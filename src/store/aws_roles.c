#include "store/aws_roles.h"

#include "base/calendar.h"
#include "base/json.h"
#include "os/fs.h"
#include "os/http.h"
#include "os/ip.h"
#include "os/os.h"
#include "store/s3_request.h"

enum { SERVICE_SECONDS = 20, SERVICE_TRIES = 3, METADATA_SECONDS = 2, LONGEST_REPLY = 1 << 20 };
#define ECS_AGENT "169.254.170.2"

typedef struct {
    const char *method, *url;
    const char *header, *form; /* may be NULL */
    bool is_nearby;            /* so no proxy stands between */
    bool is_signed;
    int64_t seconds;
    int tries;
} Question;

static size_t receive(char *data, size_t size, size_t count, void *reply) {
    buf_add(reply, data, size * count);
    return ((Buf *)reply)->len <= LONGEST_REPLY ? size * count : 0;
}

/* `*status` is 0 if no reply came. */
static CURLcode ask_once(Arena *a, const AwsSettings *aws, const Question *q, Buf *reply,
                         long *status) {
    CURL *curl = http_request(a, q->url, NULL);
    struct curl_slist *headers = q->header ? curl_slist_append(NULL, q->header) : NULL;
    aws_sign(a, q->is_signed ? aws : &(AwsSettings){.ca_bundle = aws->ca_bundle}, "sts",
             aws->region, curl, &headers);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, q->method);
    if (q->form) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, q->form);
    if (q->is_nearby) curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)MAX(q->seconds, 1));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    http_heed_cancel(curl);
    CURLcode result = curl_easy_perform(curl);
    *status = 0;
    if (result == CURLE_OK) curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_slist_free_all(headers);
    return result;
}

static bool ask(Arena *a, const AwsSettings *aws, Question q, const char **out, Err *err) {
    if (q.header && strpbrk(q.header, "\r\n"))
        return fail(err, ERR_USAGE, "the token has a line break in it");
    for (int attempt = 1;; attempt++) {
        Buf reply = {.arena = a};
        long status;
        CURLcode result = ask_once(a, aws, &q, &reply, &status);
        *out = buf_text(&reply);
        if (status == 200) return true;
        TRY(cancel_check(err));
        const char *code = xml_text(a, *out, "Code"), *message = xml_text(a, *out, "Message");
        bool may_pass = !status || status >= 500 || status == 429 || str_eq(code, "Throttling") ||
                        str_eq(code, "IDPCommunicationError");
        if (attempt < q.tries && may_pass) {
            TRY(aws_back_off(attempt, err));
            continue;
        }
        if (!status) return fail(err, ERR_USAGE, "%s", curl_easy_strerror(result));
        return code ? fail(err, ERR_USAGE, "%s (%s)", message ? message : "refused", code)
                    : fail(err, ERR_USAGE, "status %ld", status);
    }
}

/* STS answers in XML, and the others in JSON. */
static bool take_credentials(Arena *a, const char *reply, AwsSettings *aws, Err *err) {
    const json_t *json = json_keep(a, json_loads(reply, 0, NULL));
    const char *names[] = {"AccessKeyId", "SecretAccessKey", json ? "Token" : "SessionToken",
                           "Expiration"};
    const char *values[COUNT(names)];
    for (size_t i = 0; i < COUNT(names); i++)
        if (!(values[i] = json ? json_get_text(json, names[i]) : xml_text(a, reply, names[i])))
            return fail(err, ERR_USAGE, "the reply has no %s", names[i]);
    if (!calendar_parse(values[3], &aws->expires))
        return fail(err, ERR_USAGE, "the reply's Expiration is not a time");
    aws->key_id = values[0], aws->secret = values[1], aws->token = values[2];
    return true;
}

static bool read_token(Arena *a, const char *path, const char **out, Err *err) {
    Bytes text;
    if (!fs_read(a, path, &text, err))
        return err->kind == ERR_MISSING &&
               fail(err, ERR_USAGE, "token file \"%s\" does not exist", path);
    *out = str_trim(a, text.data);
    return true;
}

static bool assume(const AwsConfig *c, AwsRole role, AwsSettings *aws, Err *err) {
    Arena *a = c->arena;
    const char *url, *token = NULL, *reply;
    TRY(aws_config_endpoint(c, "sts", &url, err));
    if (!url) url = aws_origin(a, "sts", aws->region);
    if (!str_starts(url, "https://")) {
        err_set(err, ERR_USAGE, "STS endpoint \"%s\" is not HTTPS", url);
        err_hint(err, "Set AWS_ENDPOINT_URL_STS, or name another store by AWS_ENDPOINT_URL_S3.");
        return false;
    }
    TRY(!role.token_file || read_token(a, role.token_file, &token, err));
    const char *fields[][2] = {{"Action", token ? "AssumeRoleWithWebIdentity" : "AssumeRole"},
                               {"RoleArn", role.arn},
                               {"RoleSessionName", role.session ? role.session : "tarn"},
                               {"WebIdentityToken", token},
                               {"ExternalId", token ? NULL : role.external_id}};
    const char *form = "Version=2011-06-15";
    for (size_t i = 0; i < COUNT(fields); i++)
        if (fields[i][1])
            form = str_fmt(a, "%s&%s=%s", form, fields[i][0], percent_encode(a, fields[i][1], ""));
    Question q = {"POST",
                  str_fmt(a, "%s/", url),
                  .form = form,
                  .is_signed = !token,
                  .seconds = SERVICE_SECONDS,
                  .tries = SERVICE_TRIES};
    return ask(a, aws, q, &reply, err) && take_credentials(a, reply, aws, err);
}

bool aws_role_assume(const AwsConfig *c, AwsRole role, AwsSettings *aws, Err *err) {
    if (assume(c, role, aws, err)) return true;
    err_context(err, "could not assume AWS role \"%s\"", role.arn);
    return false;
}

const char *aws_container_url(Arena *a) {
    const char *path = aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    return path ? str_fmt(a, "http://" ECS_AGENT "%s", path)
                : aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

/* This machine, or the agent of ECS or of EKS. Only these get a token without TLS. */
static bool is_nearby(const char *host) {
    const char *known[] = {"localhost", ECS_AGENT, "169.254.170.23", "fd00:ec2::23"};
    char address[IPV6_SIZE];
    bool is_v6 = strchr(host, ':');
    return strs_has((StrList){known, COUNT(known)}, host) ||
           (ip_parse(host, is_v6, address) && ip_is_loopback(address, is_v6));
}

static bool ask_container(Arena *a, AwsSettings *aws, Err *err) {
    const char *url = aws_container_url(a), *reply;
    const char *token = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    const char *token_file = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    UrlAddress address;
    if (!url || !url_address(a, url, &address))
        return fail(err, ERR_USAGE, "AWS_CONTAINER_CREDENTIALS_FULL_URI is not a URL");
    if (!is_nearby(address.host) && !str_starts(url, "https://"))
        return fail(err, ERR_USAGE, "host \"%s\" is another machine, so it needs HTTPS",
                    address.host);
    TRY(!token_file || read_token(a, token_file, &token, err));
    Question q = {"GET",
                  url,
                  token ? str_fmt(a, "Authorization: %s", token) : NULL,
                  .is_nearby = is_nearby(address.host),
                  .seconds = SERVICE_SECONDS,
                  .tries = SERVICE_TRIES};
    return ask(a, aws, q, &reply, err) && take_credentials(a, reply, aws, err);
}

bool aws_role_of_container(const AwsConfig *c, AwsSettings *aws, Err *err) {
    if (ask_container(c->arena, aws, err)) return true;
    err_context(err, "could not get this container's AWS credentials");
    return false;
}

/* In the service's second version: a session's token, then the role's name, then its credentials.
 */
static bool ask_instance(Arena *a, const char *url, int64_t seconds, AwsSettings *aws, Err *err) {
    const char *reply;
    Question q = {"PUT",
                  url_resolve(a, url, "/latest/api/token"),
                  "x-aws-ec2-metadata-token-ttl-seconds: 300",
                  .form = "",
                  .is_nearby = true,
                  .seconds = seconds};
    TRY(ask(a, aws, q, &reply, err));
    q = (Question){"GET",
                   url_resolve(a, url, "/latest/meta-data/iam/security-credentials/"),
                   str_fmt(a, "x-aws-ec2-metadata-token: %s", str_trim(a, reply)),
                   .is_nearby = true,
                   .seconds = seconds,
                   .tries = SERVICE_TRIES};
    TRY(ask(a, aws, q, &reply, err));
    q.url = str_fmt(a, "%s%s", q.url, percent_encode(a, str_trim(a, reply), "+=,@"));
    return ask(a, aws, q, &reply, err) && take_credentials(a, reply, aws, err);
}

bool aws_role_of_instance(const AwsConfig *c, AwsSettings *aws, Err *err) {
    const char *off = aws_variable("AWS_EC2_METADATA_DISABLED");
    if (off && !str_eq_nocase(off, "false"))
        return fail(err, ERR_MISSING, "AWS_EC2_METADATA_DISABLED is set");
    const char *mode = aws_config_setting(c, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                          "ec2_metadata_service_endpoint_mode");
    const char *url =
        aws_config_setting(c, "AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
    if (!url)
        url = mode && str_eq_nocase(mode, "IPv6") ? "http://[fd00:ec2::254]"
                                                  : "http://169.254.169.254";
    if (!str_starts(url, "http://") || !url_resolve(c->arena, url, NULL))
        return fail(err, ERR_USAGE, "EC2 metadata endpoint \"%s\" is not an http:// URL", url);
    const char *limit =
        aws_config_setting(c, "AWS_METADATA_SERVICE_TIMEOUT", "metadata_service_timeout");
    int64_t seconds;
    if (!limit || !str_to_int(limit, &seconds)) seconds = METADATA_SECONDS;
    if (ask_instance(c->arena, url, MIN(seconds, 3600), aws, err)) return true;
    err_context(err, "could not get this instance's AWS credentials");
    if (err->kind != ERR_CANCELLED) err->kind = ERR_MISSING;
    return false;
}
