#include "table/reader/date.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    SHORTEST_BYTES = 6,
    LONGEST_BYTES = 56,
    LAST_SHORT_YEAR = 68, /* as in POSIX: 68 is 2068, and 69 is 1969 */
};

static const char *const months[] = { "january",  "february", "march",  "april",     "may",
                                      "june",     "july",     "august", "september", "october",
                                      "november", "december", NULL };
static const char *const weekdays[] = { "monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday",    NULL };

typedef struct Day {
    int year;
    int month;
    int day;
} Day;

static bool take(Bytes *text, const char *word)
{
    if (text->size == 0 || (text->data[0] | 0x20) != (word[0] | 0x20) ||
        !bytes_starts_with_any_case(*text, word))
        return false;
    *text = bytes_skip(*text, strlen(word));
    return true;
}

static void skip_any(Bytes *text, const char *characters)
{
    while (text->size && strchr(characters, text->data[0]))
        *text = bytes_skip(*text, 1);
}

/* Returns how many digits it had, or 0 if there were none or too many. */
static size_t take_number(Bytes *text, size_t most_digits, int *ret_number)
{
    size_t size = 0;

    for (*ret_number = 0; size < text->size && isdigit((unsigned char)text->data[size]); size++) {
        if (size == most_digits)
            return 0;
        *ret_number = *ret_number * 10 + (text->data[size] - '0');
    }
    *text = bytes_skip(*text, size);
    return size;
}

/* A name or its beginning. Returns its number from 1, or 0. */
static int take_name(Bytes *text, const char *const *names)
{
    size_t size = 0;

    while (size < text->size && isalpha((unsigned char)text->data[size]))
        size++;
    for (int i = 0; size >= 3 && names[i]; i++) {
        if (names[i][0] == (text->data[0] | 0x20) && strncasecmp(names[i], text->data, size) == 0) {
            *text = bytes_skip(*text, size);
            skip_any(text, ".,-/ ");
            return i + 1;
        }
    }
    return 0;
}

static bool take_year(Bytes *text, WrittenDate *date)
{
    size_t digits = take_number(text, 4, &date->parts[2]);

    date->short_year = digits == 2;
    return digits == 2 || digits == 4;
}

static bool scan_named(Bytes *text, WrittenDate *date)
{
    take_name(text, weekdays);

    int month = take_name(text, months);
    if (!take_number(text, 2, &date->parts[0]))
        return false;
    for (const char *const *ending = WORDS("st", "nd", "rd", "th");
         *ending && !take(text, *ending);)
        ending++;
    skip_any(text, ".,-/ ");
    date->parts[1] = month ? month : take_name(text, months);
    date->order = ORDER_DMY;
    return date->parts[1] && take_year(text, date);
}

static bool scan_numeric(Bytes *text, WrittenDate *date)
{
    int *parts = date->parts;
    size_t digits = take_number(text, 4, &parts[0]);

    if (digits == 4 && take(text, "年")) {
        date->order = ORDER_YMD;
        return take_number(text, 2, &parts[1]) && take(text, "月") &&
               take_number(text, 2, &parts[2]) && (take(text, "日") || take(text, "号"));
    }
    if (digits == 0 || digits == 3 || text->size == 0 || !strchr("-/.", text->data[0]))
        return false;

    char separator[] = { text->data[0], '\0' };
    size_t middle = take(text, separator) ? take_number(text, 2, &parts[1]) : 0;
    if (!middle || !take(text, separator))
        return false;
    date->dotted = *separator == '.';
    if (digits == 4) {
        date->order = ORDER_YMD;
        return take_number(text, 2, &parts[2]);
    }

    /* 1.2.10 is a version. */
    return take_year(text, date) && !(date->dotted && date->short_year && digits + middle < 4);
}

static bool scan_zone(Bytes text, WrittenDate *date)
{
    int hours;
    int minutes = 0;

    if (take(&text, "Z") || take(&text, "UTC") || take(&text, "GMT")) {
        date->zone = bytes_of("Z");
        return text.size == 0;
    }
    date->zone = text;
    if (!take(&text, "+") && !take(&text, "-"))
        return text.size == 0;

    size_t digits = take_number(&text, 4, &hours);
    if (digits == 2 && take(&text, ":") && take_number(&text, 2, &minutes) != 2)
        return false;
    return (digits == 2 || digits == 4) && text.size == 0;
}

static bool scan_time(Bytes text, WrittenDate *date)
{
    if (!take(&text, "T"))
        skip_any(&text, ", ");

    bool afternoon = take(&text, "下午") || take(&text, "午後");
    bool morning = !afternoon && (take(&text, "上午") || take(&text, "午前"));
    skip_any(&text, " ");
    if (!take_number(&text, 2, &date->hour) || !take(&text, ":") ||
        take_number(&text, 2, &date->minute) != 2 ||
        (take(&text, ":") && take_number(&text, 2, &date->second) != 2))
        return false;
    if (take(&text, ".")) {
        date->fraction = text;
        skip_any(&text, "0123456789");
        date->fraction.size -= text.size;
        while (date->fraction.size && date->fraction.data[date->fraction.size - 1] == '0')
            date->fraction.size--;
    }
    skip_any(&text, " ");
    take(&text, "\u202F");

    afternoon = afternoon || take(&text, "PM");
    if ((afternoon || morning || take(&text, "AM")) && date->hour <= 12)
        date->hour = date->hour % 12 + (afternoon ? 12 : 0);
    skip_any(&text, " ");
    return date->hour < 24 && date->minute < 60 && date->second <= 60 && scan_zone(text, date);
}

bool date_scan(Bytes text, WrittenDate *ret_date)
{
    Bytes rest = text;

    if (text.size < SHORTEST_BYTES || text.size > LONGEST_BYTES)
        return false;

    *ret_date = (WrittenDate){ .fraction = BYTES(""), .zone = BYTES("") };
    if (!scan_numeric(&rest, ret_date)) {
        *ret_date = (WrittenDate){ .fraction = BYTES(""), .zone = BYTES("") };
        rest = text;
        if (!scan_named(&rest, ret_date))
            return false;
    }
    return rest.size == 0 || scan_time(rest, ret_date);
}

static Day day_of(const WrittenDate *date, DateOrder order)
{
    const int *parts = date->parts;
    Day day = { parts[2], parts[1], parts[0] };

    order = date->order ? date->order : order;
    if (order == ORDER_MDY)
        day = (Day){ parts[2], parts[0], parts[1] };
    if (order == ORDER_YMD)
        day = (Day){ parts[0], parts[1], parts[2] };
    if (date->short_year)
        day.year += day.year <= LAST_SHORT_YEAR ? 2000 : 1900;
    return day;
}

bool date_fits(const WrittenDate *date, DateOrder order)
{
    static const int lengths[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    Day day = day_of(date, order);
    bool leap = day.year % 4 == 0 && (day.year % 100 != 0 || day.year % 400 == 0);

    return day.month >= 1 && day.month <= 12 && day.day >= 1 &&
           day.day <= lengths[day.month - 1] + (leap && day.month == 2);
}

bool date_has_time(const WrittenDate *date)
{
    return date->hour || date->minute || date->second || date->fraction.size || date->zone.size;
}

DateText date_format(const WrittenDate *date, DateOrder order, bool with_time)
{
    Day day = day_of(date, order);
    Bytes zone = date->zone;
    DateText out;
    int size = snprintf(out.text, sizeof(out.text), "%04d-%02d-%02d", day.year, day.month, day.day);

    if (!with_time)
        return out;

    /* SQLite wants a zone as +08:00. */
    Bytes minutes = zone.size > 3 ? bytes_tail(zone, 2) : bytes_of(zone.size == 3 ? "00" : "");
    snprintf(out.text + size, sizeof(out.text) - (size_t)size, " %02d:%02d:%02d%s%.*s%.*s%s%.*s",
             date->hour, date->minute, date->second, date->fraction.size ? "." : "",
             (int)bytes_head(date->fraction, 9).size, date->fraction.data,
             (int)bytes_head(zone, 3).size, zone.data, minutes.size ? ":" : "", (int)minutes.size,
             minutes.data);
    return out;
}
