#include "run/formula.h"

#include <ctype.h>
#include <string.h>

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '.' || c == '_';
}

/* Returns whether `c` completes a call. After "=" anything goes; after another sign, prose may. */
static bool extend_formula(struct FormulaCell *cell, char c)
{
    bool certain = cell->lead == '=';
    bool adjacent = is_word_character(cell->previous);
    bool called = (c == '"' && cell->opened_call) ||
                  (cell->piped && cell->previous == '!' && is_word_character(c));

    cell->opened_call = c == '(' && cell->in_name && adjacent;
    if (c == '(' && cell->in_name)
        called = certain || (adjacent && !(cell->spaced && cell->name_has_lower_case));
    if (c == '|' && (certain || adjacent))
        cell->piped = true;

    if (is_word_character(c) && !adjacent) {
        cell->in_name = isalpha((unsigned char)c);
        cell->name_has_lower_case = false;
    } else if (!is_word_character(c) && c != ' ') {
        cell->in_name = false;
    }
    cell->name_has_lower_case |= islower((unsigned char)c) != 0;
    cell->spaced |= c == ' ';
    return called;
}

static void scan_character(FormulaScan *scan, char c)
{
    struct FormulaCell *cell = &scan->cell;

    if (!scan->in_quotes && (c == ',' || c == ';' || c == '\t' || c == '\n' || c == '\r')) {
        *cell = (struct FormulaCell){ 0 };
        scan->was_quoted = false;
        return;
    }

    /* A quote in the middle of a bare cell is just a character, and opens nothing. */
    if (c == '"' && (!cell->lead || scan->was_quoted)) {
        scan->in_quotes = !scan->in_quotes;
        bool doubled = scan->was_quoted && scan->in_quotes;
        scan->was_quoted = true;
        if (!doubled)
            return;
    }

    if (!cell->lead && c == ' ') /* some programs trim a cell before they read it */
        return;
    if (!cell->lead)
        cell->lead = c;
    else if (strchr("=+-@", cell->lead))
        scan->found |= extend_formula(cell, c);
    cell->previous = c;
}

void formula_scan(FormulaScan *scan, Bytes chunk)
{
    for (size_t i = 0; i < chunk.size && !scan->found; i++) {
        /* Passing over a byte order mark and every NUL reads UTF-16 well enough too. */
        scan->past_mark |= (unsigned char)chunk.data[i] < 0xBB;
        if (scan->past_mark && chunk.data[i] != '\0')
            scan_character(scan, chunk.data[i]);
    }
}
