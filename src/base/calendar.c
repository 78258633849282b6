#include "base/calendar.h"

#include <ctype.h>

/* Years are counted from March here, which puts the leap day last. */
enum { DAYS_PER_400_YEARS = 146097, MARCH_0000_TO_1970 = 719468 };

static int64_t floor_divide(int64_t x, int64_t y) { return x / y - (x % y < 0); }

static int64_t days_before_year(int64_t year) {
    return year * 365 + floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
}

static int days_before_month(int months_after_march) { return (153 * months_after_march + 2) / 5; }

int64_t calendar_days(Date date) {
    return days_before_year(date.year - (date.month < 3)) +
           days_before_month((date.month + 9) % 12) + date.day - 1 - MARCH_0000_TO_1970;
}

Date calendar_date(int64_t days) {
    days += MARCH_0000_TO_1970;
    int64_t year = floor_divide(days * 400, DAYS_PER_400_YEARS) + 1;
    while (days_before_year(year) > days) year--;
    int day = (int)(days - days_before_year(year)), month = (5 * day + 2) / 153;
    return (Date){(int)year + (month >= 10), (month + 2) % 12 + 1,
                  day - days_before_month(month) + 1};
}

int calendar_month_length(int year, int month) {
    if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return month == 4 || month == 6 || month == 9 || month == 11 ? 30 : 31;
}

static inline void add_digits(Buf *out, char before, int64_t value, int width) {
    char *at = buf_reserve(out, (size_t)width + 1);
    out->len += (size_t)width + (before != 0);
    if (before) *at++ = before;
    for (unsigned rest = (unsigned)value; width--; rest /= 10) at[width] = (char)('0' + rest % 10);
}

static void spell_date(Buf *out, int64_t days) {
    Date date = calendar_date(days);
    if (date.year >= 0 && date.year <= 9999)
        add_digits(out, 0, date.year, 4);
    else
        buf_fmt(out, "%05d", date.year);
    add_digits(out, '-', date.month, 2);
    add_digits(out, '-', date.day, 2);
}

/* The times of a table tend to share their day with those before them. */
void calendar_add_date(Buf *out, int64_t days) {
    static _Thread_local struct {
        int64_t days;
        char text[10];
    } last;
    size_t start = out->len;
    if (last.days == days && *last.text) {
        buf_add(out, last.text, sizeof last.text);
        return;
    }
    spell_date(out, days);
    if (out->len - start != sizeof last.text) return;
    last.days = days;
    memcpy(last.text, out->data + start, sizeof last.text);
}

static void add_clock(Buf *out, char before, unsigned seconds) {
    const unsigned parts[] = {seconds / 3600, seconds / 60 % 60, seconds % 60};
    char *at = buf_reserve(out, sizeof "00:00:00");
    out->len += sizeof "00:00:00";
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        *at++ = i ? ':' : before;
        *at++ = (char)('0' + parts[i] / 10);
        *at++ = (char)('0' + parts[i] % 10);
    }
}

void calendar_add_time(Buf *out, int64_t micros, char separator) {
    int64_t of_day = micros % MICROS_PER_DAY + (micros % MICROS_PER_DAY < 0 ? MICROS_PER_DAY : 0);
    int64_t seconds = of_day / MICROS_PER_SECOND, fraction = of_day % MICROS_PER_SECOND;
    calendar_add_date(out, floor_divide(micros, MICROS_PER_DAY));
    add_clock(out, separator, (unsigned)seconds);
    if (!fraction) return;
    int width = 6;
    for (; fraction % 10 == 0; width--) fraction /= 10;
    add_digits(out, '.', fraction, width);
}

const char *calendar_iso(Arena *a, int64_t micros) {
    Buf out = {.arena = a};
    calendar_add_time(&out, micros, 'T');
    buf_char(&out, 'Z');
    return buf_text(&out);
}

static bool take(const char **at, const char *any_of) {
    if (!**at || !strchr(any_of, **at)) return false;
    ++*at;
    return true;
}

static bool take_number(const char **at, int width, int least, int most, int *out) {
    for (*out = 0; width--; ++*at) {
        TRY(isdigit((unsigned char)**at));
        *out = *out * 10 + (**at - '0');
    }
    return *out >= least && *out <= most;
}

static bool take_time(const char **at, int64_t *micros) {
    int hour, minute, second = 0;
    TRY(take_number(at, 2, 0, 23, &hour) && take(at, ":") && take_number(at, 2, 0, 59, &minute));
    if (take(at, ":")) TRY(take_number(at, 2, 0, 59, &second));
    *micros += (hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND;
    if (take(at, "."))
        for (int worth = 100000; isdigit((unsigned char)**at); worth /= 10)
            *micros += (*(*at)++ - '0') * worth;
    int sign = **at == '-' ? -1 : 1;
    if (take(at, "Z") || !take(at, "+-")) return true;
    minute = 0;
    TRY(take_number(at, 2, 0, 23, &hour));
    if (take(at, ":") || **at) TRY(take_number(at, 2, 0, 59, &minute));
    *micros -= sign * (hour * 3600 + minute * 60) * MICROS_PER_SECOND;
    return true;
}

bool calendar_parse(const char *text, int64_t *micros) {
    Date d;
    TRY(take_number(&text, 4, 0, 9999, &d.year) && take(&text, "-"));
    TRY(take_number(&text, 2, 1, 12, &d.month) && take(&text, "-"));
    TRY(take_number(&text, 2, 1, calendar_month_length(d.year, d.month), &d.day));
    *micros = calendar_days(d) * MICROS_PER_DAY;
    if (take(&text, "T ")) TRY(take_time(&text, micros));
    return !*text;
}
