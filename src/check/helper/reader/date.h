/* Dates as people write them: 2025/3/4, 04.03.2025, Mar 4, 2025 9:30 PM, 2025年3月4日. */
#pragma once

#include "check/helper/reader/locale.h"
#include "model/read_settings.h"

enum { DEFAULT_PIVOT_YEAR = 1969 }; /* as in POSIX: 69 is 1969, and 68 is 2068 */

/* A date's parts as they stand. Which is the day may depend on the order. */
typedef struct WrittenDate {
    int parts[3];
    DateOrder order;     /* unknown, unless the spelling itself tells */
    Languages languages; /* those that have its month's name */
    bool is_month_unsure;
    bool short_year;
    int pivot_year; /* the earliest that a short year stands for */
    bool dotted;
    int hour;
    int minute;
    int second;
    Bytes fraction; /* its digits */
    Bytes zone;
} WrittenDate;

typedef struct DateText {
    char text[64];
} DateText;

bool date_scan(Bytes text, Languages languages, WrittenDate *ret_date);

int date_full_year(int short_year, int pivot_year);
int date_next_year(void);

/* Whether it is a day of the calendar, when read in `order` if it has none of its own. */
bool date_fits(const WrittenDate *date, DateOrder order);

/* Of one whose year is first. Without a zone it stays as it is. */
WrittenDate date_in_utc(WrittenDate date);

bool date_has_time(const WrittenDate *date);

/* As SQLite writes dates: 2025-03-04, or 2025-03-04 21:30:00. It must fit. */
DateText date_format(const WrittenDate *date, DateOrder order, bool with_time);
