/* FORMAT_DATE and its kin. GoogleSQL's elements are those of the C library's strftime, with its
 * flags such as "%-d", and a few more. The additions and the common elements are written here. */
#include "builtin/time/time_format.h"

#include "builtin/time/scanner.h"
#include "builtin/time/time_posix.h"
#include "builtin/time/time_text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WIDEST_ELEMENT = 30, MOST_DECIMALS = 18 };

bool time_element_is_foreign(GsKind kind, char letter) {
    const char *foreign = kind == GS_DATE       ? "cHIklMPpRrSsTXZz"
                          : kind == GS_TIME     ? "AaBbhCcDdeFGgJjmQsUuVWwxYyZz"
                          : kind == GS_DATETIME ? "Zz"
                                                : "";
    return letter && strchr(foreign, letter);
}

typedef struct {
    Buf *out;
    Reading value;
    Civil civil;
} Writer;

/* With no zeros in front. */
static void add_year(Buf *out, int64_t year) {
    time_add_digits(out, year, 1 + (year > 9) + (year > 99) + (year > 999) + (year > 9999));
}

static void add_after(Buf *out, char separator, int64_t two_digits) {
    buf_char(out, separator);
    time_add_digits(out, two_digits, 2);
}

static void add_offset(const Writer *w, const char *separator) {
    int minutes = abs(w->value.minutes_ahead);
    buf_fmt(w->out, "%c%02d%s%02d", w->value.minutes_ahead < 0 ? '-' : '+', minutes / 60, separator,
            minutes % 60);
}

/* "UTC", "UTC-7" or "UTC+0530". */
static void add_zone_name(const Writer *w) {
    buf_str(w->out, "UTC");
    if (w->value.minutes_ahead % 60)
        add_offset(w, "");
    else if (w->value.minutes_ahead)
        buf_fmt(w->out, "%+d", w->value.minutes_ahead / 60);
}

/* False if the element is left to time_posix_write. */
static bool add_plain(const Writer *w, char letter) {
    const Civil *c = &w->civil;
    int64_t local = w->value.local, day = civil_day(local);
    Buf *out = w->out;
    switch (letter) {
    case 'Y': add_year(out, c->year); break;
    case 'F':
        add_year(out, c->year);
        add_after(out, '-', c->month);
        add_after(out, '-', c->day);
        break;
    case 'T':
        time_add_digits(out, c->hour, 2);
        add_after(out, ':', c->minute);
        add_after(out, ':', c->second);
        break;
    case 'y': time_add_digits(out, c->year, 2); break;
    case 'm': time_add_digits(out, c->month, 2); break;
    case 'd': time_add_digits(out, c->day, 2); break;
    case 'H': time_add_digits(out, c->hour, 2); break;
    case 'M': time_add_digits(out, c->minute, 2); break;
    case 'S': time_add_digits(out, c->second, 2); break;
    case 'B': buf_str(out, MONTH_NAMES[c->month - 1]); break;
    case 'b': buf_add(out, MONTH_NAMES[c->month - 1], 3); break;
    case 'A': buf_str(out, WEEKDAY_NAMES[civil_weekday(day)]); break;
    case 'a': buf_add(out, WEEKDAY_NAMES[civil_weekday(day)], 3); break;
    case 'Q': time_add_digits(out, (c->month + 2) / 3, 1); break;
    case 'J': time_add_digits(out, day - civil_first_day(day, PART_ISOYEAR) + 1, 3); break;
    case 'Z': add_zone_name(w); break;
    case 'z': add_offset(w, ""); break;
    case 's':
        buf_fmt(out, "%" PRId64, floor_div(local, MICROS_PER_SECOND) - w->value.minutes_ahead * 60);
        break;
    default: return false;
    }
    return true;
}

/* %E3S, and %E3f for the fraction alone. `decimals` is -1 for as many as are needed. */
static void add_seconds(const Writer *w, int64_t decimals, bool with_whole) {
    int64_t fraction = w->civil.micros;
    int shown = 6;
    for (; shown && (decimals < 0 ? fraction % 10 == 0 : shown > decimals); shown--) fraction /= 10;
    if (with_whole) time_add_digits(w->out, w->civil.second, 2);
    if (with_whole && shown) buf_char(w->out, '.');
    time_add_digits(w->out, fraction, decimals < 0 && !with_whole ? MAX(shown, 1) : shown);
    if (decimals > 6) time_add_digits(w->out, 0, (int)MIN(decimals, MOST_DECIMALS) - 6);
}

/* What may follow %E beyond the C library's elements. False, having written nothing, if none. */
static bool add_extended(const Writer *w, Scanner *s) {
    int64_t number = -1;
    bool has_number = scan_at_digit(s) ? scan_digits(s, 1, 3, &number) : scan_char(s, '*');
    char letter = scan_peek(s);
    if (time_element_is_foreign(w->value.kind, letter)) return false;
    if (has_number && (letter == 'S' || letter == 'f')) {
        add_seconds(w, number, letter == 'S');
    } else if (number == 4 && letter == 'Y') {
        time_add_digits(w->out, w->civil.year, w->civil.year > 9999 ? 5 : 4);
    } else if (number < 0 && letter == 'z') {
        add_offset(w, ":");
        if (has_number) buf_str(w->out, ":00");
    } else if (!has_number && letter == 'T') {
        buf_char(w->out, 'T');
    } else {
        return false;
    }
    s->at++;
    return true;
}

/* `s` is just past the percent sign. */
static bool add_element(const Writer *w, Scanner *s, Err *err) {
    const char *start = s->at - 1;
    if (!time_element_is_foreign(w->value.kind, scan_peek(s)) && add_plain(w, scan_peek(s))) {
        s->at++;
        return true;
    }
    if (scan_char(s, 'E') && add_extended(w, s)) return true;
    bool has_flags = false;
    for (s->at = start + 1; scan_peek(s) && strchr("_-0^#", scan_peek(s)); s->at++)
        has_flags |= *s->at != '0';
    int64_t width = 0;
    bool is_narrow = scan_digits(s, 0, 3, &width) && width <= WIDEST_ELEMENT;
    if (!scan_char(s, 'E')) scan_char(s, 'O');
    char letter = scan_peek(s), element[16] = "";
    bool is_ascii = letter > 0 && letter < 127;
    s->at += is_ascii;
    Bytes whole = {start, (size_t)(s->at - start)};
    if (!is_ascii || (!has_flags && time_element_is_foreign(w->value.kind, letter))) {
        buf_add(w->out, whole.data, whole.len);
        return true;
    }
    /* With these, strftime would tell of the time zone of BigQuery's machine. */
    if (!is_narrow || whole.len >= sizeof element || strchr("sZz:+", letter))
        return fail_unsupported(err, "the format element \"%.*s\" is not supported", SHOWN(whole));
    time_posix_write(w->out, memcpy(element, whole.data, whole.len), w->value.local);
    return true;
}

bool time_format(Buf *out, Bytes format, Reading value, Err *err) {
    Writer w = {out, value, civil_split(value.local)};
    for (Scanner s = scanner_of(format); !scan_done(&s);)
        if (scan_char(&s, '%'))
            TRY(add_element(&w, &s, err));
        else
            buf_char(out, *s.at++);
    return true;
}
