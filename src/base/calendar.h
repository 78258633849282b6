/* calendar.h: the proleptic Gregorian calendar, in UTC. Days and microseconds count from 1970. */
#pragma once

#include "base/str.h"

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_DAY (86400 * MICROS_PER_SECOND)

typedef struct {
    int year, month, day;
} Date;

int64_t calendar_days(Date date);
Date calendar_date(int64_t days);
int calendar_month_length(int year, int month);

/* "2024-01-02". */
void calendar_add_date(Buf *out, int64_t days);
/* "2024-01-02 03:04:05.5", with `separator` between day and time and no needless fraction. */
void calendar_add_time(Buf *out, int64_t micros, char separator);
/* "2024-01-02T03:04:05.5Z". */
const char *calendar_iso(Arena *a, int64_t micros);
/* An ISO 8601 date, with an optional time and offset; UTC where there is no offset. */
bool calendar_parse(const char *text, int64_t *micros);
