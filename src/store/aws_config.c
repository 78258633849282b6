#include "store/aws_config.h"

#include "os/fs.h"
#include "os/os.h"

#include <aws/common/string.h>
#include <aws/sdkutils/aws_profile.h>
#include <ctype.h>

typedef struct aws_profile_collection Profiles;

const char *aws_variable(const char *name) {
    const char *value = os_env(name);
    return value && *value ? value : NULL;
}

static void release_profiles(void *profiles) { aws_profile_collection_release(profiles); }

static Profiles *keep(Arena *a, Profiles *profiles) {
    arena_defer(a, release_profiles, profiles);
    return profiles;
}

static Profiles *parse(Arena *a, const char *text, enum aws_profile_source_type kind) {
    struct aws_byte_buf buffer = aws_byte_buf_from_c_str(text);
    return keep(a, aws_profile_collection_new_from_buffer(aws_default_allocator(), &buffer, kind));
}

/* AWS's command takes a profile whose keys are all indented, and the library does not. Only the
 * settings of one service, under a line such as "s3 =", need their indent. */
static const char *without_indents(Arena *a, const char *text) {
    StrList lines = str_split(a, text, '\n');
    size_t nested_from = SIZE_MAX;
    EACH (line, lines) {
        const char *bare = str_trim(a, *line);
        size_t indent = strspn(*line, " \t");
        if (indent > nested_from && *bare != '[') continue;
        if (!strchr("#;", *bare)) nested_from = str_ends(bare, "=") ? indent : SIZE_MAX;
        *line = bare;
    }
    return strs_join(a, lines, "\n");
}

static bool read_file(Arena *a, const char *variable, const char *name,
                      enum aws_profile_source_type kind, Profiles **out, Err *err) {
    const char *path = aws_variable(variable), *home = aws_variable(OS_NAMES.home_variable);
    Bytes text;
    if (!path && home) path = str_fmt(a, "%s/.aws/%s", home, name);
    if (!path) return true;
    if (!fs_read(a, path, &text, err)) return err->kind == ERR_MISSING;
    if (!text.len) return true;
    *out = parse(a, without_indents(a, text.data + (str_starts(text.data, "\xEF\xBB\xBF") ? 3 : 0)),
                 kind);
    return *out || fail(err, ERR_USAGE,
                        "AWS's file \"%s\" has a line that is neither [PROFILE] nor KEY = VALUE "
                        "under one",
                        path);
}

bool aws_config_read(Arena *a, AwsConfig *out, Err *err) {
    Profiles *config = NULL, *credentials = NULL;
    const char *chosen = aws_variable("AWS_PROFILE");
    if (!chosen) chosen = aws_variable("AWS_DEFAULT_PROFILE");
    *out = (AwsConfig){.arena = a, .profile = chosen ? chosen : "default"};
    TRY(read_file(a, "AWS_CONFIG_FILE", "config", AWS_PST_CONFIG, &config, err));
    TRY(read_file(a, "AWS_SHARED_CREDENTIALS_FILE", "credentials", AWS_PST_CREDENTIALS,
                  &credentials, err));
    if (config || credentials)
        out->profiles = keep(
            a, aws_profile_collection_new_from_merge(aws_default_allocator(), config, credentials));
    return !chosen || aws_config_has(out, chosen) ||
           fail(err, ERR_USAGE, "AWS profile \"%s\" is not in the config or credentials file",
                chosen);
}

static void destroy_string(void *string) { aws_string_destroy(string); }

static const struct aws_string *library_string(Arena *a, const char *text) {
    struct aws_string *string = aws_string_new_from_c_str(aws_default_allocator(), text);
    arena_defer(a, destroy_string, string);
    return string;
}

static const struct aws_profile *find_profile(const AwsConfig *c, const char *name) {
    if (!c->profiles) return NULL;
    return aws_profile_collection_get_profile(c->profiles, library_string(c->arena, name));
}

bool aws_config_has(const AwsConfig *c, const char *profile) {
    return find_profile(c, profile) != NULL;
}

static const char *in_capitals(Arena *a, const char *text) {
    char *copy = str_copy(a, text);
    for (char *c = copy; *c; c++) *c = (char)toupper((unsigned char)*c);
    return copy;
}

const char *aws_config_get(const AwsConfig *c, const char *profile, const char *key) {
    Arena *a = c->arena;
    const struct aws_profile *found = find_profile(c, profile);
    const char *spellings[] = {key, in_capitals(a, key)};
    for (size_t i = 0; found && i < COUNT(spellings); i++) {
        const struct aws_profile_property *property =
            aws_profile_get_property(found, library_string(a, spellings[i]));
        const struct aws_string *value = property ? aws_profile_property_get_value(property) : NULL;
        if (value && value->len) return (const char *)value->bytes;
    }
    return NULL;
}

const char *aws_config_setting(const AwsConfig *c, const char *variable, const char *key) {
    const char *value = aws_variable(variable);
    return value ? value : aws_config_get(c, c->profile, key);
}

bool aws_config_endpoint(const AwsConfig *c, const char *service, const char **out, Err *err) {
    Arena *a = c->arena;
    const char *name = in_capitals(a, service);
    const char *own = aws_variable(str_fmt(a, "AWS_ENDPOINT_URL_%s", name));
    char *url = str_copy(a, own ? own : aws_config_setting(c, "AWS_ENDPOINT_URL", "endpoint_url"));
    *out = url;
    if (!url) return true;
    while (str_ends(url, "/")) url[strlen(url) - 1] = 0;
    return str_starts(url, "http://") || str_starts(url, "https://") ||
           fail(err, ERR_USAGE, "%s endpoint \"%s\" does not start with http:// or https://", name,
                url);
}
