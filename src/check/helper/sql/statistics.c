#include "check/helper/sql/statistics.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "model/sql_query.h"

typedef enum Statistic {
    VAR_POP,
    VAR_SAMP,
    STDDEV_POP,
    STDDEV_SAMP,
    CORR,
    REGR_SLOPE,
    REGR_INTERCEPT,
    MEDIAN,
    PERCENTILE,
    STATISTIC_COUNT,
} Statistic;

static const struct {
    const char *name;
    int arguments;
} statistics[STATISTIC_COUNT] = {
    { "var_pop", 1 },        { "var_samp", 1 }, { "stddev_pop", 1 },
    { "stddev_samp", 1 },    { "corr", 2 },     { "regr_slope", 2 },
    { "regr_intercept", 2 }, { "median", 1 },   { "percentile", 2 },
};

typedef struct Function {
    Exact *exact;
    Statistic statistic;
} Function;

/* Welford's running moments of y and x, or else all values of y. */
typedef struct Sample {
    size_t count;
    double means[2];
    double squares[2];
    double products;
    double *values;
    bool is_sorted;
    double percent;
} Sample;

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void sort_values(Sample *sample)
{
    if (!sample->is_sorted)
        qsort(sample->values, sample->count, sizeof(double), compare_doubles);
    sample->is_sorted = true;
}

/* Once a window has asked for a value, the values stay in order. */
static void keep_value(Sample *sample, double value, bool is_added)
{
    size_t at = 0;

    if (is_added)
        *ARRAY_PUSH(sample->values, sample->count) = value;
    else
        sort_values(sample);
    if (!sample->is_sorted)
        return;
    for (size_t end = sample->count - 1; at < end;)
        if (sample->values[(at + end) / 2] < value)
            at = (at + end) / 2 + 1;
        else
            end = (at + end) / 2;
    memmove(sample->values + at + is_added, sample->values + at + !is_added,
            (sample->count - 1 - at) * sizeof(double));
    if (is_added)
        sample->values[at] = value;
    sample->count -= !is_added;
}

static void keep_moments(Sample *sample, const double *pair, bool is_added)
{
    double sign = is_added ? 1 : -1;
    double before[2];

    sample->count = is_added ? sample->count + 1 : sample->count - 1;
    if (sample->count == 0) {
        *sample = (Sample){ 0 };
        return;
    }
    for (int i = 0; i < 2; i++) {
        before[i] = pair[i] - sample->means[i];
        sample->means[i] += sign * before[i] / (double)sample->count;
        sample->squares[i] =
            fmax(0, sample->squares[i] + sign * before[i] * (pair[i] - sample->means[i]));
    }
    sample->products += sign * before[0] * (pair[1] - sample->means[1]);
}

static void take_row(sqlite3_context *call, int count, sqlite3_value **arguments, bool is_added)
{
    const Function *function = sqlite3_user_data(call);
    Sample *sample = sqlite3_aggregate_context(call, sizeof(Sample));
    double pair[2] = { 0, 50 };
    Decimal number;

    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(arguments[i]) == SQLITE_TEXT && !sqlite3_value_bytes(arguments[i]))
            return;
        if (!sample || !exact_take_argument(function->exact, call, arguments[i], &number))
            return;
        pair[i] = decimal_to_double(number);
    }
    if (function->statistic < MEDIAN) {
        keep_moments(sample, pair, is_added);
    } else if (pair[1] < 0 || pair[1] > 100) {
        sqlite3_result_error(call, "percentile() takes a percentage from 0 to 100", -1);
    } else {
        bool is_fraction =
            pair[1] <= 1 && dialect_takes_slip(function->exact->dialect, SLIP_QUANTILE);
        sample->percent = is_fraction ? 100 * pair[1] : pair[1];
        keep_value(sample, pair[0], is_added);
    }
}

static void step(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    take_row(call, count, arguments, true);
}

static void inverse(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    take_row(call, count, arguments, false);
}

static double percentile_of(Sample *sample)
{
    double place = sample->percent * (double)(sample->count - 1) / 100;

    sort_values(sample);

    double low = sample->values[(size_t)floor(place)];
    return low + (sample->values[(size_t)ceil(place)] - low) * (place - floor(place));
}

static double compute(Statistic statistic, Sample *sample)
{
    double degrees = (double)sample->count - (statistic == VAR_SAMP || statistic == STDDEV_SAMP);
    double slope = sample->products / sample->squares[1];

    switch (statistic) {
    case VAR_POP:
    case VAR_SAMP:
        return sample->squares[0] / degrees;
    case STDDEV_POP:
    case STDDEV_SAMP:
        return sqrt(sample->squares[0] / degrees);
    case CORR:
        return sample->products / sqrt(sample->squares[0] * sample->squares[1]);
    case REGR_SLOPE:
        return slope;
    case REGR_INTERCEPT:
        return sample->means[0] - slope * sample->means[1];
    default:
        return percentile_of(sample);
    }
}

/* What is not defined is NULL. */
static void give_value(sqlite3_context *call)
{
    const Function *function = sqlite3_user_data(call);
    Sample *sample = sqlite3_aggregate_context(call, 0);
    double value = sample && sample->count ? compute(function->statistic, sample) : NAN;

    if (isfinite(value))
        sqlite3_result_double(call, value);
}

static void finish(sqlite3_context *call)
{
    Sample *sample = sqlite3_aggregate_context(call, 0);

    give_value(call);
    if (sample)
        free(sample->values);
}

bool statistics_are_fitted_in(const char *sql)
{
    for (Statistic i = 0; i < MEDIAN; i++)
        if (sql_mentions(sql, statistics[i].name))
            return true;
    return false;
}

int statistics_register(sqlite3 *connection, Exact *exact)
{
    int code = SQLITE_OK;

    for (Statistic i = 0; code == SQLITE_OK && i < STATISTIC_COUNT; i++) {
        Function *function = alloc_zeroed(sizeof(*function));

        *function = (Function){ exact, i };
        code = sqlite3_create_window_function(connection, statistics[i].name,
                                              statistics[i].arguments, SQLITE_UTF8, function, step,
                                              finish, give_value, inverse, free);
    }
    return code;
}
