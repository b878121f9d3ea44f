#include "cli/print_checks.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "cli/terminal.h"

enum { MAX_NAMED = 3 };

static int width_of(const char *text)
{
    int width = 0;

    for (Bytes rest = bytes_of(text); rest.size; width++)
        rest = bytes_skip(rest, utf8_first(rest).size);
    return width;
}

static void print_row(FILE *out, const char *label, char *const *cells, const int *widths,
                      size_t count)
{
    AUTO(buffer_free) Buffer line = { 0 };

    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *cell = utf8_printable(bytes_of(cells[i]));
        buffer_printf(&line, "  %s%*s", cell, i + 1 < count ? widths[i] - width_of(cells[i]) : 0,
                      "");
    }
    terminal_print(out, "  %-8s%s", label, line.data);
}

static void print_difference(FILE *out, const Difference *difference)
{
    static const char *const labels[] = { "output", "expected" };
    const DifferingRows *sides[] = { &difference->actual, &difference->expected };
    const StrList *lists[] = { &difference->columns, &sides[0]->cells, &sides[1]->cells };
    size_t count = difference->columns.count;
    AUTO_FREE int *widths = alloc_zeroed(count * sizeof(int));

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            widths[j % count] = MAX(widths[j % count], width_of(lists[i]->items[j]));
    print_row(out, "", difference->columns.items, widths, count);
    for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
        size_t shown = sides[i]->cells.count / count;

        for (size_t row = 0; row < shown; row++)
            print_row(out, labels[i], sides[i]->cells.items + row * count, widths, count);
        if (sides[i]->count > shown)
            terminal_print(out, "  %-8s  and %" PRIu64 " more", labels[i], sides[i]->count - shown);
    }
}

void verdict_print_differences(FILE *out, const Checks *checks)
{
    for (size_t i = 0; i < checks->count; i++) {
        const Check *check = &checks->items[i];
        if (check->difference.columns.count == 0)
            continue;

        AUTO_FREE char *name = utf8_printable(bytes_of(check->name));
        terminal_print(out, "Rows that differ in \"%s\":", name);
        print_difference(out, &check->difference);
    }
}

/* An assumption's text ends with what to set, after a semicolon. */
static void append_assumptions(Buffer *line, const Caveats *caveats)
{
    for (size_t i = 0; i < caveats->assumption_count && i < MAX_NAMED; i++) {
        const Assumption *assumption = &caveats->assumptions[i];
        const char *advice = strstr(assumption->text, "; ");

        buffer_printf(line, "%s%s: %.*s", i ? " / " : "; assumed in ", assumption->file,
                      advice ? (int)(advice - assumption->text) : INT16_MAX, assumption->text);
    }
    if (caveats->assumption_count > MAX_NAMED)
        buffer_printf(line, " and %zu more", caveats->assumption_count - MAX_NAMED);
}

static void append_unchecked(Buffer *line, const RunResult *result)
{
    const StoredFiles *artifacts = &result->outputs.artifacts;
    size_t count = 0;

    for (size_t i = 0; i < artifacts->count; i++) {
        const StrList *unread;
        if (!caveats_is_unchecked(&result->caveats, artifacts->items[i].name, &unread) ||
            count++ >= MAX_NAMED)
            continue;

        AUTO_FREE char *columns = unread ? strlist_join(unread, ", ") : NULL;
        buffer_printf(line, "%s%s", count > 1 ? ", " : "; unchecked: ", artifacts->items[i].name);
        if (columns)
            buffer_printf(line, " (%.200s)", columns);
    }
    if (count > MAX_NAMED)
        buffer_printf(line, " and %zu more", count - MAX_NAMED);
}

void verdict_append_caveats(Buffer *line, const RunResult *result, bool was_checked)
{
    AUTO(buffer_free) Buffer text = { 0 };

    if (result->outcome != OUTCOME_INPUT_ERROR)
        append_assumptions(&text, &result->caveats);
    if (was_checked && result->outcome == OUTCOME_OK)
        append_unchecked(&text, result);

    AUTO_FREE char *printable = utf8_printable(buffer_bytes(&text));
    buffer_append(line, bytes_of(printable));
}
