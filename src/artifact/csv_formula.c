#include "artifact/csv_formula.h"

#include <ctype.h>
#include <string.h>

static const char delimiters[FORMULA_DELIMITERS] = { ',', ';', '\t' };

/*
 * After "=" any name counts. After another sign most are prose, like "- VAT(20%)", or a column
 * such as "-log10(p)": then only those count that reach outside the sheet, and the best known.
 */
static const char functions[] =
    " CALL CELL COPILOT DDE EVALUATE EXEC FILTERXML GOOGLEFINANCE GOOGLETRANSLATE HYPERLINK IMAGE"
    " IMPORTCSV IMPORTDATA IMPORTFEED IMPORTHTML IMPORTRANGE IMPORTTEXT IMPORTXML INDIRECT INFO PY"
    " REGISTER RTD STOCKHISTORY WEBSERVICE"
    " AVERAGE CHAR CONCAT CONCATENATE COUNT IF INDEX MAX MIN NOW SUM SUMIF TODAY VLOOKUP XLOOKUP ";

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool names_a_function(const FormulaCell *cell)
{
    char word[sizeof(cell->name) + 3] = " ";

    if (cell->name_length == 0 || !isalpha((unsigned char)cell->name[0]))
        return false;
    memcpy(word + 1, cell->name, cell->name_length);
    word[cell->name_length + 1] = ' ';
    if (cell->lead == '=')
        return true;

    /* "- Call (later)" is prose, but no one writes "- Hyperlink (" by chance. */
    bool is_call = is_word_character(cell->previous) || cell->name_length >= strlen("HYPERLINK");
    return is_call && cell->name_is_operand && strstr(functions, word);
}

/* Returns whether `c` completes a call. */
static bool extend_formula(FormulaCell *cell, char c)
{
    bool adjacent = is_word_character(cell->previous);
    bool called = c == '(' ? names_a_function(cell)
                           : cell->piped && cell->previous == '!' && is_word_character(c);

    /* No formula starts with "==" or "=>", but many a heading and remark does. */
    if (cell->lead == '=' && !cell->past_lead && (c == '=' || c == '>'))
        cell->lead = '-';
    cell->past_lead = true;
    cell->piped |= c == '|' && (cell->lead == '=' || adjacent);

    if (is_word_character(c) && !adjacent)
        cell->name_is_operand = !cell->after_operand;
    if (is_word_character(c) ? !adjacent : !isspace((unsigned char)c))
        cell->name_length = 0;

    /* A comma joins nothing outside brackets: there it is the next cell of another reader. */
    cell->in_brackets |= c == '(';
    if (!isspace((unsigned char)c))
        cell->after_operand = !strchr(cell->in_brackets ? "+-*/^&=<>(@.,;{" : "+-*/^&=<>(@.", c);
    if (is_word_character(c) && cell->name_length < sizeof(cell->name))
        cell->name[cell->name_length++] = (char)toupper((unsigned char)c);
    return called;
}

static bool scan_character(FormulaCell *cell, char delimiter, char c)
{
    if (!cell->in_quotes && (c == delimiter || c == '\n' || c == '\r')) {
        *cell = (FormulaCell){ 0 };
        return false;
    }

    /* A quote in the middle of a bare cell is just a character, and opens nothing. */
    if (c == '"' && (!cell->lead || cell->was_quoted)) {
        cell->in_quotes = !cell->in_quotes;
        bool doubled = cell->was_quoted && cell->in_quotes;
        cell->was_quoted = true;
        if (!doubled)
            return false;
    }

    char lead = cell->lead;
    bool called =
        (lead == '=' || lead == '+' || lead == '-' || lead == '@') && extend_formula(cell, c);
    if (!lead && c != ' ') /* some programs trim a cell before they read it */
        cell->lead = c;
    cell->previous = c;
    return called;
}

/* How many bytes of whole rows lie ahead that can neither complete a call nor open a quote. */
static size_t harmless_rows(Bytes text)
{
    static const bool is_telling[256] = { ['('] = true, ['!'] = true, ['"'] = true };
    size_t size = 0;

    while (size < text.size && !is_telling[(unsigned char)text.data[size]])
        size++;

    const char *last = memrchr(text.data, '\n', size);
    return last ? (size_t)(last - text.data) + 1 : 0;
}

static bool is_in_quotes(const FormulaScan *scan)
{
    for (size_t i = 0; i < FORMULA_DELIMITERS; i++)
        if (scan->cells[i].in_quotes)
            return true;
    return false;
}

/* A row that starts with a sign is rightly one long cell to a reader with another delimiter. */
void formula_scan(FormulaScan *scan, Bytes chunk)
{
    for (size_t i = 0; i < chunk.size && !scan->found; i++) {
        char c = chunk.data[i];

        /* Passing over a byte order mark and every NUL reads UTF-16 well enough too. */
        scan->past_mark |= (unsigned char)c < 0xBB;
        for (size_t j = 0; scan->past_mark && c != '\0' && j < FORMULA_DELIMITERS; j++)
            scan->found |= scan_character(&scan->cells[j], delimiters[j], c);
        if (c == '\n' && !is_in_quotes(scan))
            i += harmless_rows(bytes_skip(chunk, i + 1));
    }
}
