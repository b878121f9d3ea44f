#include "model/check_result.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"

enum { MAX_DETAIL_BYTES = 4096 };

static const char *const layer_names[] = { "technical", "data", "business", NULL };
static const char *const blame_names[] = { "nothing",     "result", "artifact",
                                           "expectation", "input",  NULL };

Check *checks_add(Checks *checks, const char *name, Layer layer, FailureSource blame,
                  const char *format, ...)
{
    Check *check = ARRAY_PUSH(checks->items, checks->count);
    char detail[MAX_DETAIL_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(detail, sizeof(detail), format, args);
    va_end(args);
    *check = (Check){ alloc_string(name), layer, blame, .detail = alloc_string(detail) };
    return check;
}

const Check *checks_worst(const Checks *checks)
{
    const Check *worst = NULL;

    for (size_t i = 0; i < checks->count; i++)
        if (checks->items[i].blame > (worst ? worst->blame : BLAME_NOTHING))
            worst = &checks->items[i];
    return worst;
}

void checks_free(Checks *checks)
{
    for (size_t i = 0; i < checks->count; i++) {
        free(checks->items[i].name);
        free(checks->items[i].detail);
        free(checks->items[i].hint);
        strlist_free(&checks->items[i].difference.columns);
        strlist_free(&checks->items[i].difference.actual.cells);
        strlist_free(&checks->items[i].difference.expected.cells);
    }
    free(checks->items);
    *checks = (Checks){ 0 };
}

static json_t *rows_to_json(const DifferingRows *rows, size_t width)
{
    json_t *list = json_array();

    for (size_t i = 0; i < rows->cells.count; i += width)
        json_array_append_new(list, json_from_list(&(StrList){ rows->cells.items + i, width }));
    return json_pack("{so sI}", "rows", list, "count", (json_int_t)rows->count);
}

static json_t *difference_to_json(const Difference *difference)
{
    size_t width = difference->columns.count;

    return width ? json_pack("{so so so}", "columns", json_from_list(&difference->columns),
                             "actual", rows_to_json(&difference->actual, width), "expected",
                             rows_to_json(&difference->expected, width))
                 : NULL;
}

json_t *checks_to_json(const Checks *checks)
{
    json_t *list = json_array();

    for (size_t i = 0; i < checks->count; i++) {
        const Check *check = &checks->items[i];
        json_array_append_new(
            list, json_pack("{so ss sb so so*}", "name", json_from_text(check->name), "layer",
                            layer_names[check->layer], "passed", check->blame == BLAME_NOTHING,
                            "detail", json_from_text(check->detail), "difference",
                            difference_to_json(&check->difference)));
    }
    return list;
}

json_t *check_to_wire(const Check *check)
{
    return json_pack("{so ss ss so so so?}", "name", json_from_text(check->name), "layer",
                     layer_names[check->layer], "blame", blame_names[check->blame], "detail",
                     json_from_text(check->detail), "hint", json_from_text_or_null(check->hint),
                     "difference", check->blame ? difference_to_json(&check->difference) : NULL);
}

static int read_layer(const char *place, json_t *value, void *layer, Error *err)
{
    return field_enum(place, value, layer_names, layer, err);
}

static int read_blame(const char *place, json_t *value, void *blame, Error *err)
{
    return field_enum(place, value, blame_names, blame, err);
}

static int read_cells(const char *place, json_t *value, void *cells, Error *err)
{
    return field_each(place, value, field_list, cells, err);
}

static int read_rows(const char *place, json_t *value, void *rows, Error *err)
{
    static const Field fields[] = {
        { "rows", read_cells, offsetof(DifferingRows, cells), true },
        { "count", field_count, offsetof(DifferingRows, count), true },
        { 0 },
    };

    return field_object(place, value, fields, rows, err);
}

static int read_difference(const char *place, json_t *value, void *target, Error *err)
{
    static const Field fields[] = {
        { "columns", field_list, offsetof(Difference, columns), true },
        { "actual", read_rows, offsetof(Difference, actual), true },
        { "expected", read_rows, offsetof(Difference, expected), true },
        { 0 },
    };
    const Difference *difference = target;

    if (field_object(place, value, fields, target, err) < 0)
        return error_return(err);

    size_t width = difference->columns.count;
    if (!width || difference->actual.cells.count % width ||
        difference->expected.cells.count % width)
        return field_refuse(place, "as wide in each row as it has columns", err);
    return 0;
}

int check_read(const char *place, json_t *value, void *target, Error *err)
{
    static const Field fields[] = {
        { "name", field_text, offsetof(Check, name), true },
        { "layer", read_layer, offsetof(Check, layer), true },
        { "blame", read_blame, offsetof(Check, blame), true },
        { "detail", field_text, offsetof(Check, detail), true },
        { "hint", field_text, offsetof(Check, hint), false },
        { "difference", read_difference, offsetof(Check, difference), false },
        { 0 },
    };
    AUTO(checks_free) Checks read = { 0 };
    Checks *checks = target;

    if (field_object(place, value, fields, ARRAY_PUSH(read.items, read.count), err) < 0)
        return error_return(err);
    *ARRAY_PUSH(checks->items, checks->count) = read.items[--read.count];
    return 0;
}
