#include "os/google_token.h"

#include "os/fs.h"
#include "os/os.h"
#include "os/process.h"
#include "os/secret.h"

#include <openssl/evp.h>
#include <openssl/pem.h>

#define FILE_VARIABLE "GOOGLE_APPLICATION_CREDENTIALS"
#define COMMAND_ADVICE "\"tokenCommand\" to a command that prints a Google access token."

enum { COMMAND_MS = 60000, ASSERTION_SECONDS = 3600 };

bool google_token_from_command(Arena *a, StrList command, const char *folder, const char **token,
                               Err *err) {
    ProcessResult result;
    if (!process_run(a, &(ProcessSpec){command, folder, .timeout_ms = COMMAND_MS}, &result, err)) {
        err_hint(err, "Set " COMMAND_ADVICE);
        return false;
    }
    *token = str_trim(a, result.out.data);
    if (result.status)
        return fail(err, ERR_IO, "the token command exited with status %d: %s", result.status,
                    str_trim(a, result.errors.data));
    return (**token && !strpbrk(*token, " \t\r\n")) ||
           fail(err, ERR_IO, "the token command must print the token and nothing else");
}

static const char *base64url(Arena *a, Bytes bytes) {
    char *text = arena_alloc(a, bytes.len / 3 * 4 + 5);
    EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)bytes.data, (int)bytes.len);
    return str_replace(a, str_replace(a, str_replace(a, text, "=", ""), "+", "-"), "/", "_");
}

static const char *jwt_part(Arena *a, json_t *part) {
    return base64url(a, bytes_of(json_text(a, json_keep(a, part))));
}

/* The RS256 signature; NULL if `pem` is not a private key. */
static const char *sign(Arena *a, const char *pem, const char *text) {
    unsigned char signature[2048];
    size_t size = sizeof signature;
    BIO *input = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, "");
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool ok =
        key && EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
        EVP_DigestSign(signer, signature, &size, (const unsigned char *)text, strlen(text)) == 1;
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
    BIO_free(input);
    return ok ? base64url(a, (Bytes){(const char *)signature, size}) : NULL;
}

static bool account_form(Arena *a, const json_t *file, const char *scopes, GoogleGrant *grant,
                         Err *err) {
    const char *email = json_get_text(file, "client_email"),
               *pem = json_get_text(file, "private_key");
    if (!email || !pem)
        return fail(err, ERR_INPUT, "it needs \"client_email\" and \"private_key\"");
    json_int_t now = os_now() / 1000000;
    const char *claims =
        str_fmt(a, "%s.%s",
                jwt_part(a, json_pack("{ss ss ss*}", "alg", "RS256", "typ", "JWT", "kid",
                                      json_get_text(file, "private_key_id"))),
                jwt_part(a, json_pack("{ss ss ss sI sI}", "iss", email, "scope", scopes, "aud",
                                      grant->url, "iat", now, "exp", now + ASSERTION_SECONDS)));
    const char *signature = sign(a, pem, claims);
    if (!signature) return fail(err, ERR_INPUT, "its \"private_key\" is not a private key");
    secret_add(FILE_VARIABLE, signature);
    grant->form = str_fmt(a, "grant_type=%s&assertion=%s.%s",
                          percent_encode(a, "urn:ietf:params:oauth:grant-type:jwt-bearer", ""),
                          claims, signature);
    return true;
}

static bool user_form(Arena *a, const json_t *file, GoogleGrant *grant, Err *err) {
    static const char *const KEYS[] = {"client_id", "client_secret", "refresh_token"};
    grant->form = "grant_type=refresh_token";
    for (size_t i = 0; i < COUNT(KEYS); i++) {
        const char *value = json_get_text(file, KEYS[i]);
        if (!value) return fail(err, ERR_INPUT, "it has no \"%s\"", KEYS[i]);
        secret_add(FILE_VARIABLE, value);
        grant->form = str_fmt(a, "%s&%s=%s", grant->form, KEYS[i], percent_encode(a, value, ""));
    }
    return true;
}

static bool read_grant(Arena *a, Bytes text, const char *scopes, GoogleGrant *grant, Err *err) {
    /* The parser's own message would quote the file. */
    const json_t *file = json_keep(a, json_loadb(text.data, text.len, 0, NULL));
    const char *type = json_get_text(file, "type");
    if (!type) return fail(err, ERR_INPUT, "it is not JSON with a \"type\"");
    if (!grant->url) grant->url = json_get_text(file, "token_uri");
    if (!grant->url) grant->url = "https://oauth2.googleapis.com/token";
    grant->quota_project = json_get_text(file, "quota_project_id");
    if (str_eq(type, "service_account")) return account_form(a, file, scopes, grant, err);
    if (str_eq(type, "authorized_user")) return user_form(a, file, grant, err);
    err_set(err, ERR_INPUT, "type \"%s\" is not supported", type);
    err_hint(err, "Set " COMMAND_ADVICE);
    return false;
}

bool google_grant(Arena *a, const char *url, const char *scopes, GoogleGrant *out, Err *err) {
    const char *named = os_env(FILE_VARIABLE), *folder = os_env("CLOUDSDK_CONFIG"),
               *home = os_env(OS_NAMES.settings_variable);
    if (!folder) folder = str_fmt(a, "%s/%sgcloud", home ? home : "", OS_NAMES.settings_folder);
    bool is_named = named && *named;
    const char *path =
        is_named ? named : path_join(a, folder, "application_default_credentials.json");
    Bytes text;
    *out = (GoogleGrant){.url = url};
    if (fs_read(a, path, &text, err) && read_grant(a, text, scopes, out, err)) return true;
    if (is_named || err->kind != ERR_MISSING) {
        err_context(err, "the Google credentials in \"%s\"", path);
        return false;
    }
    err_set(err, ERR_INPUT, "there are no Google credentials");
    err_hint(
        err,
        "Run \"gcloud auth application-default login\", name a service account's key in " FILE_VARIABLE
        ", or set " COMMAND_ADVICE);
    return false;
}
