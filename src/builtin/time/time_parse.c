/* PARSE_DATE and its kin. Elements are read from left to right, and a later one overrides what an
 * earlier one set. Those that GoogleSQL leaves to strptime are in time_posix.c. */
#include "builtin/time/scanner.h"
#include "builtin/time/time_format.h"
#include "builtin/time/time_posix.h"

#include <limits.h>

/* A number, and which element of the format gave it, counting from 1. Zeroed, none did. */
typedef struct {
    int value, place;
} Found;

/* Fields that give a day within a year: by its number, or by its week and weekday. */
typedef struct {
    Found day, week;
} InYear;

typedef struct {
    Scanner format, text;
    int place;
    struct tm fields;
    int64_t micros;
    /* The last elements that set each of these. */
    int year_place, month_place, day_place;
    /* With %y or %C, `fields.tm_year` is the year within `century`. */
    bool uses_century, has_century;
    int century;
    bool is_twelve_hour, is_afternoon;
    Found iso_year, weekday;
    InYear in_iso_year, in_year;
    int week_start; /* the weekday on which `in_year.week` starts */
    bool has_epoch;
    int64_t epoch;
    bool has_offset;
    int64_t minutes_ahead;
    Bytes zone_name;
} Reader;

static bool read_number(Reader *r, int digits, int least, int most, int *out) {
    int64_t value;
    if (!scan_digits(&r->text, 1, digits, &value) || value < least || value > most) return false;
    *out = (int)value;
    return true;
}

static bool read_found(Reader *r, int digits, int least, int most, Found *out) {
    out->place = r->place;
    return read_number(r, digits, least, most, &out->value);
}

/* A year may have five digits unless another element follows at once. */
static int year_digits(const Reader *r) { return scan_peek(&r->format) == '%' ? 4 : 5; }

static bool read_year(Reader *r, int digits) {
    r->year_place = r->place;
    r->uses_century = r->has_century = false;
    TRY(read_number(r, digits, 0, 10000, &r->fields.tm_year));
    r->fields.tm_year -= 1900;
    return true;
}

static int century_of(int short_year) { return short_year < 69 ? 20 : 19; }

static bool read_year_element(Reader *r, char letter) {
    if (letter == 'Y') return read_year(r, year_digits(r));
    if (letter == 'C') {
        TRY(read_number(r, year_digits(r) - 2, 0, 100, &r->century));
        if (!r->uses_century) r->fields.tm_year = 0;
        r->has_century = true;
    } else {
        TRY(read_number(r, 2, 0, 99, &r->fields.tm_year));
        if (!r->has_century) r->century = century_of(r->fields.tm_year);
    }
    r->year_place = r->place;
    r->uses_century = true;
    return true;
}

static bool read_twelve_hour(Reader *r) {
    scan_spaces(&r->text);
    r->is_twelve_hour = true;
    TRY(read_number(r, 2, 1, 12, &r->fields.tm_hour));
    r->fields.tm_hour %= 12;
    return true;
}

static bool read_meridiem(Reader *r) {
    r->is_afternoon = scan_word(&r->text, "PM", 2);
    return r->is_afternoon || scan_word(&r->text, "AM", 2);
}

static bool read_minute(Reader *r) { return read_number(r, 2, 0, 59, &r->fields.tm_min); }

static bool read_second(Reader *r, int decimals) {
    return read_number(r, 2, 0, 60, &r->fields.tm_sec) &&
           (!decimals || !scan_char(&r->text, '.') ||
            scan_fraction(&r->text, 1, decimals, &r->micros));
}

static bool read_offset(Reader *r, bool is_extended) {
    r->has_offset = true;
    r->minutes_ahead = 0;
    if (is_extended && scan_char(&r->text, 'Z')) return true;
    int64_t sign = scan_peek(&r->text) == '-' ? -1 : 1, hours, minutes;
    TRY((scan_char(&r->text, '+') || scan_char(&r->text, '-')) &&
        scan_digits(&r->text, 2, 2, &hours));
    Scanner ahead = r->text;
    if (is_extended) scan_char(&ahead, ':');
    if (scan_digits(&ahead, 2, 2, &minutes) && minutes < 60)
        r->text = ahead;
    else
        minutes = 0;
    r->minutes_ahead = sign * (hours * 60 + minutes);
    return true;
}

static bool read_zone_name(Reader *r) {
    const char *start = r->text.at;
    while (!scan_done(&r->text) && !scan_at_space(&r->text)) r->text.at++;
    r->zone_name = (Bytes){start, (size_t)(r->text.at - start)};
    r->has_offset = false;
    return r->zone_name.len > 0;
}

static bool read_epoch(Reader *r) {
    bool is_negative = scan_char(&r->text, '-');
    TRY(scan_digits(&r->text, 1, is_negative ? 11 : 12, &r->epoch));
    if (is_negative) r->epoch = -r->epoch;
    r->has_epoch = true;
    return !is_negative || r->epoch;
}

/* Notes what an element of time_posix.c is about to set. */
static void note_fields(Reader *r, char letter) {
    if (strchr("cDFx", letter)) r->year_place = r->place;
    if (strchr("cDFxBbh", letter)) r->month_place = r->place;
    if (strchr("cDFxe", letter)) r->day_place = r->place;
    if (strchr("cRTX", letter)) r->is_twelve_hour = false;
}

static bool read_plain(Reader *r, char letter) {
    struct tm *fields = &r->fields;
    switch (letter) {
    case 'Y':
    case 'y':
    case 'C': return read_year_element(r, letter);
    case 'm':
        r->month_place = r->place;
        TRY(read_number(r, 2, 1, 12, &fields->tm_mon));
        fields->tm_mon--;
        return true;
    case 'Q':
        r->month_place = r->day_place = r->place;
        TRY(read_number(r, 1, 1, 4, &fields->tm_mon));
        fields->tm_mon = (fields->tm_mon - 1) * 3;
        fields->tm_mday = 1;
        return true;
    case 'd': r->day_place = r->place; return read_number(r, 2, 1, 31, &fields->tm_mday);
    case 'H': r->is_twelve_hour = false; return read_number(r, 2, 0, 23, &fields->tm_hour);
    case 'I':
    case 'l': return read_twelve_hour(r);
    case 'M': return read_minute(r);
    case 'S': return read_second(r, 0);
    case 'P':
    case 'p': return read_meridiem(r);
    case 'r':
        TRY(read_twelve_hour(r) && scan_char(&r->text, ':') && read_minute(r) &&
            scan_char(&r->text, ':') && read_second(r, 0));
        scan_spaces(&r->text);
        return read_meridiem(r);
    case 'z': return read_offset(r, false);
    case 'Z': return read_zone_name(r);
    case 's': return read_epoch(r);
    case 'G': return read_found(r, 20, 0, 99999, &r->iso_year);
    case 'g':
        TRY(read_found(r, 2, 0, 99, &r->iso_year));
        r->iso_year.value += century_of(r->iso_year.value) * 100;
        return true;
    case 'V': return read_found(r, 2, 1, 53, &r->in_iso_year.week);
    case 'J': return read_found(r, 3, 1, 371, &r->in_iso_year.day);
    case 'j': return read_found(r, 3, 1, 366, &r->in_year.day);
    case 'U':
    case 'W': r->week_start = letter == 'W'; return read_found(r, 2, 0, 53, &r->in_year.week);
    case 'n':
    case 't': scan_spaces(&r->text); return true;
    default:
        note_fields(r, letter);
        TRY(time_posix_read(&r->text, 0, letter, fields));
        if (strchr("Aauw", letter)) r->weekday = (Found){fields->tm_wday, r->place};
        return true;
    }
}

/* %E3S, %E*S and %E4Y, from after the E. */
static bool read_counted(Reader *r) {
    int64_t count = INT_MAX;
    if (!scan_char(&r->format, '*')) TRY(scan_digits(&r->format, 1, 2, &count) && count <= 6);
    if (scan_char(&r->format, 'S')) return read_second(r, (int)count);
    const char *start = r->text.at;
    return count == 4 && scan_char(&r->format, 'Y') && read_year(r, 4) && r->text.at - start == 4;
}

static bool read_element(Reader *r) {
    r->place++;
    char modifier = scan_char(&r->format, 'E') ? 'E' : scan_char(&r->format, 'O') ? 'O' : 0;
    char letter = scan_peek(&r->format);
    if (modifier == 'E' && (letter == '*' || scan_at_digit(&r->format))) return read_counted(r);
    if (!letter) return false;
    r->format.at++;
    if (modifier == 'E' && letter == 'z') return read_offset(r, true);
    if (!modifier || strchr(modifier == 'E' ? "YyC" : "IUVWuw", letter))
        return read_plain(r, letter);
    if (strchr("cXH", letter)) r->is_twelve_hour = false;
    return time_posix_read(&r->text, modifier, letter, &r->fields);
}

/* White space in the format matches any amount, and may surround the text. */
static bool read_all(Reader *r) {
    scan_spaces(&r->text);
    while (!scan_done(&r->text) && !scan_done(&r->format))
        if (scan_at_space(&r->format)) {
            scan_spaces(&r->format);
            scan_spaces(&r->text);
        } else {
            TRY(scan_char(&r->format, '%') ? read_element(r)
                                           : scan_char(&r->text, *r->format.at++));
        }
    scan_spaces(&r->text);
    do scan_spaces(&r->format);
    while (scan_text(&r->format, bytes_of("%n")) || scan_text(&r->format, bytes_of("%t")));
    return scan_done(&r->text) && scan_done(&r->format);
}

/* A day's number wins over a week, unless the week comes later and there is a weekday too. */
static bool goes_by_week(const Reader *r, InYear in) {
    return in.week.place && (!in.day.place || (in.week.place > in.day.place && r->weekday.place));
}

static int days_into_week(const Reader *r, int week_start) {
    return r->weekday.place ? (r->weekday.value - week_start + 7) % 7 : 0;
}

static bool find_iso_day(const Reader *r, Civil *c) {
    InYear in = r->in_iso_year;
    int64_t day = civil_iso_year_start(r->iso_year.value);
    if (goes_by_week(r, in))
        day += (in.week.value - 1) * 7 + days_into_week(r, 1);
    else if (in.day.place)
        day += in.day.value - 1;
    Date date = calendar_date(day);
    c->year = date.year;
    c->month = date.month;
    c->day = date.day;
    return day < civil_iso_year_start(r->iso_year.value + 1);
}

static bool find_day_in_year(const Reader *r, Civil *c) {
    InYear in = r->in_year;
    int64_t first = calendar_days((Date){(int)c->year, 1, 1});
    int64_t last = civil_last_day(first, PART_YEAR), day = first + in.day.value - 1;
    int place = in.day.place;
    if (goes_by_week(r, in)) {
        day = civil_week_one(c->year, r->week_start) + (in.week.value - 1) * 7;
        if (day + 6 < first || day > last) return false;
        day += days_into_week(r, r->week_start);
        place = in.week.place;
    } else if (day > last) {
        return false;
    }
    Date date = calendar_date(day);
    if (r->year_place < place) c->year = date.year;
    if (r->month_place < place) c->month = date.month;
    if (r->day_place < place) c->day = date.day;
    return true;
}

static bool find_local(const Reader *r, int64_t *local) {
    const struct tm *t = &r->fields;
    Civil c = {.year = t->tm_year + (r->uses_century ? r->century * 100 : 1900),
               .month = t->tm_mon + 1,
               .day = t->tm_mday,
               .hour = t->tm_hour + (r->is_twelve_hour && r->is_afternoon ? 12 : 0),
               .minute = t->tm_min,
               .second = t->tm_sec,
               .micros = t->tm_sec == 60 ? 0 : r->micros};
    /* Any element of the ordinary calendar makes those of the ISO calendar count for nothing. */
    if (r->in_year.day.place || r->in_year.week.place)
        TRY(find_day_in_year(r, &c));
    else if (r->iso_year.place && !r->year_place && !r->month_place && !r->day_place)
        TRY(find_iso_day(r, &c));
    return civil_join(c, local);
}

static bool check_elements(Bytes format, GsKind kind, Arena *scratch, Err *err) {
    for (Scanner s = scanner_of(format); !scan_done(&s);) {
        const char *start = s.at++;
        if (*start != '%' || scan_char(&s, '%')) continue;
        if (scan_char(&s, 'E') || scan_char(&s, 'O'))
            while (scan_at_digit(&s) || scan_peek(&s) == '*') s.at++;
        if (time_element_is_foreign(kind, scan_peek(&s)))
            return fail(err, ERR_INPUT, "a %s cannot have the format element \"%.*s\"",
                        gs_type_name(scratch, gs_type(kind)), (int)(s.at - start) + 1, start);
    }
    return true;
}

static Scanner without_final_zero_byte(Bytes text) {
    if (text.len && !text.data[text.len - 1]) text.len--;
    return scanner_of(text);
}

bool time_parse(Arena *scratch, Bytes format, Bytes text, GsKind kind, Parsed *out, Err *err) {
    TRY(check_elements(format, kind, scratch, err));
    Reader r = {.format = without_final_zero_byte(format),
                .text = without_final_zero_byte(text),
                .fields = {.tm_year = 70, .tm_mday = 1}};
    if (!read_all(&r) || (!r.has_epoch && !find_local(&r, &out->local)))
        return fail(err, ERR_INPUT, "\"%.*s\" is not a valid %s in the format \"%.*s\"",
                    SHOWN(text), gs_type_name(scratch, gs_type(kind)), SHOWN(format));
    if (r.zone_name.len) TRY(time_zone_find(r.zone_name, &out->zone, err));
    if (r.has_offset) TRY(time_zone_fixed(r.minutes_ahead, &out->zone, err));
    if (r.has_epoch) *out = (Parsed){.local = r.epoch * MICROS_PER_SECOND};
    return true;
}
