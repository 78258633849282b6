#include "cli/new_token.h"

#include "base/calendar.h"
#include "cli/term.h"
#include "os/os.h"
#include "web/tokens.h"

#define DAY_MS INT64_C(86400000)
enum { DEFAULT_DAYS = 30, MOST_DAYS = 3650 };

const Option EXPIRY_OPTIONS[] = {
    {"expires", "AGE", "how long it works, such as 12h or 90d (default: 30d)"}, {0}};

const char *expiry_text(Arena *a, const Grant *grant) {
    return calendar_iso(a, grant->expires - grant->expires % 1000000);
}

bool new_token(const Args *args, const char *folder, Grant grant, const char **text, Err *err) {
    int64_t millis = DEFAULT_DAYS * DAY_MS;
    TRY(args_millis(args, "expires", &millis, err));
    if (millis <= 0 || millis > MOST_DAYS * DAY_MS)
        return fail(err, ERR_USAGE, "option \"--expires\" takes an age above 0 and up to 3650d");
    grant.expires = os_now() + millis * 1000;
    TRY(token_add(args->arena, folder, &grant, text, err));
    term_status(STYLE_GOOD, "Added", "%s, until %s; \"tarn token revoke %s\" ends it sooner",
                grant.name, expiry_text(args->arena, &grant), grant.name);
    return true;
}
