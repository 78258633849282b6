#include "builtin/time/time_posix.h"

#include "builtin/time/civil.h"

#include <ctype.h>
#include <inttypes.h>

enum { SHORT_NAME = 3 };

/* What an element is short for, or NULL. */
static const char *expansion_of(char letter) {
    switch (letter) {
    case 'c': return "%a %b %e %H:%M:%S %Y";
    case 'D':
    case 'x': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'r': return "%I:%M:%S %p";
    case 'R': return "%H:%M";
    case 'T':
    case 'X': return "%H:%M:%S";
    default: return NULL;
    }
}

typedef struct {
    int64_t value;
    int digits; /* 0 if the element is no number */
} Number;

static Number number_of(char letter, int64_t local) {
    Civil c = civil_split(local);
    int64_t weekday = civil_weekday(civil_day(local));
    int64_t days_before = civil_extract(local, PART_DAYOFYEAR) - 1;
    switch (letter) {
    case 'C': return (Number){c.year / 100, 1};
    case 'd':
    case 'e': return (Number){c.day, 2};
    case 'G': return (Number){civil_extract(local, PART_ISOYEAR), 1};
    case 'g': return (Number){civil_extract(local, PART_ISOYEAR) % 100, 2};
    case 'H':
    case 'k': return (Number){c.hour, 2};
    case 'I':
    case 'l': return (Number){(c.hour + 11) % 12 + 1, 2};
    case 'j': return (Number){days_before + 1, 3};
    case 'M': return (Number){c.minute, 2};
    case 'm': return (Number){c.month, 2};
    case 'S': return (Number){c.second, 2};
    case 'U': return (Number){(days_before + 7 - weekday) / 7, 2};
    case 'u': return (Number){(weekday + 6) % 7 + 1, 1};
    case 'V': return (Number){civil_extract(local, PART_ISOWEEK), 2};
    case 'W': return (Number){(days_before + 7 - (weekday + 6) % 7) / 7, 2};
    case 'w': return (Number){weekday, 1};
    case 'Y': return (Number){c.year, 1};
    case 'y': return (Number){c.year % 100, 2};
    default: return (Number){0};
    }
}

/* False, having written nothing, if the element is not made of words. */
static bool add_words(Buf *out, char letter, int64_t local) {
    Civil c = civil_split(local);
    const char *weekday = WEEKDAY_NAMES[civil_weekday(civil_day(local))];
    switch (letter) {
    case 'A': buf_str(out, weekday); return true;
    case 'a': buf_add(out, weekday, SHORT_NAME); return true;
    case 'B': buf_str(out, MONTH_NAMES[c.month - 1]); return true;
    case 'b':
    case 'h': buf_add(out, MONTH_NAMES[c.month - 1], SHORT_NAME); return true;
    case 'P':
    case 'p': buf_str(out, c.hour < 12 ? "AM" : "PM"); return true;
    case 'n': buf_char(out, '\n'); return true;
    case 't': buf_char(out, '\t'); return true;
    case '%': buf_char(out, '%'); return true;
    default: break;
    }
    const char *expansion = expansion_of(letter);
    for (const char *at = expansion; at && *at; at++)
        if (*at == '%')
            time_posix_write(out, (char[]){'%', *++at, 0}, local);
        else
            buf_char(out, *at);
    return expansion != NULL;
}

/* Widens what has been written since `start`. */
static void pad_left(Buf *out, size_t start, int64_t width, char filler) {
    size_t len = out->len - start;
    if ((int64_t)len >= width) return;
    size_t missing = (size_t)width - len;
    buf_reserve(out, missing);
    memmove(out->data + start + missing, out->data + start, len);
    memset(out->data + start, filler, missing);
    out->len += missing;
}

void time_posix_write(Buf *out, const char *element, int64_t local) {
    Scanner s = scanner_of(bytes_of(element + 1));
    char padding = 0;
    bool is_upper = false, swaps_case = false;
    for (; scan_peek(&s) && strchr("_-0^#", *s.at); s.at++) {
        is_upper |= *s.at == '^';
        swaps_case |= *s.at == '#';
        if (strchr("_-0", *s.at)) padding = *s.at;
    }
    int64_t width = 0;
    scan_digits(&s, 0, 3, &width);
    const char *refused = scan_char(&s, 'E')   ? "AaBbhDdeFGgHIjklMmSUVWw"
                          : scan_char(&s, 'O') ? "AacDFXxY"
                                               : "";
    char letter = scan_peek(&s);
    bool is_allowed = !strchr(refused, letter);
    size_t start = out->len;
    Number number = number_of(letter, local);
    if (is_allowed && number.digits) {
        buf_fmt(out, "%" PRId64, number.value);
        if (!padding) padding = strchr("ekl", letter) ? '_' : '0';
        if (padding != '-') width = MAX(width, number.digits);
    } else if (is_allowed && add_words(out, letter, local)) {
        is_upper |= swaps_case && strchr("AaBbh", letter);
    } else {
        buf_str(out, element);
    }
    bool is_lower = letter == 'P' || (letter == 'p' && swaps_case);
    for (size_t i = start; (is_lower || is_upper) && i < out->len; i++)
        out->data[i] = (char)(is_lower ? tolower : toupper)((unsigned char)out->data[i]);
    pad_left(out, start, width, padding == '0' ? '0' : ' ');
}

/* Takes no digit that would have to make the number too large, so "%e%m" reads "412". */
static bool read_number(Scanner *text, int least, int most, int *out) {
    scan_spaces(text);
    TRY(scan_at_digit(text));
    *out = 0;
    int digits = most < 10 ? 1 : most < 100 ? 2 : 4;
    do *out = *out * 10 + *text->at++ - '0';
    while (--digits && *out * 10 <= most && scan_at_digit(text));
    return *out >= least && *out <= most;
}

static bool read_name(Scanner *text, const char *const *names, int count, int *out) {
    for (*out = 0; *out < count; ++*out)
        if (scan_word(text, names[*out], strlen(names[*out])) ||
            scan_word(text, names[*out], SHORT_NAME))
            return true;
    return false;
}

static bool read_expansion(Scanner *text, const char *expansion, struct tm *fields) {
    for (const char *at = expansion; *at; at++)
        if (*at == ' ')
            scan_spaces(text);
        else
            TRY(*at == '%' ? time_posix_read(text, 0, *++at, fields) : scan_char(text, *at));
    return true;
}

bool time_posix_read(Scanner *text, char modifier, char letter, struct tm *fields) {
    TRY(!modifier || strchr(modifier == 'E' ? "cXx" : "BbhdeHMmSy", letter));
    switch (letter) {
    case 'A':
    case 'a': return read_name(text, WEEKDAY_NAMES, 7, &fields->tm_wday);
    case 'B':
    case 'b':
    case 'h': return read_name(text, MONTH_NAMES, 12, &fields->tm_mon);
    case 'd':
    case 'e': return read_number(text, 1, 31, &fields->tm_mday);
    case 'H':
    case 'k': return read_number(text, 0, 23, &fields->tm_hour);
    case 'M': return read_number(text, 0, 59, &fields->tm_min);
    case 'S': return read_number(text, 0, 61, &fields->tm_sec);
    case 'w': return read_number(text, 0, 6, &fields->tm_wday);
    case 'u':
        TRY(read_number(text, 1, 7, &fields->tm_wday));
        fields->tm_wday %= 7;
        return true;
    case 'm':
        TRY(read_number(text, 1, 12, &fields->tm_mon));
        fields->tm_mon--;
        return true;
    case 'Y':
        TRY(read_number(text, 0, 9999, &fields->tm_year));
        fields->tm_year -= 1900;
        return true;
    case 'y':
        TRY(read_number(text, 0, 99, &fields->tm_year));
        if (fields->tm_year < 69) fields->tm_year += 100;
        return true;
    case '%': return scan_char(text, '%');
    default: return expansion_of(letter) && read_expansion(text, expansion_of(letter), fields);
    }
}
