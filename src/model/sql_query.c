#include "model/sql_query.h"

#include <sqlite3.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "model/sql_token.h"

enum {
    MAX_SQL_BYTES = 65536,
    MAX_DEPTH = 200,
    MAX_TRACES = 8,
    LAST_BIT = 63,
};

/* Refusing the first thing that it is asked stops SQLite once the statement has been parsed. */
static int refuse_all(void *context, int action, const char *a, const char *b, const char *c,
                      const char *d)
{
    (void)a;
    (void)b;
    (void)c;
    (void)d;
    *(bool *)context |= action == SQLITE_SELECT;
    return SQLITE_DENY;
}

static void connection_close(sqlite3 **connection)
{
    sqlite3_close(*connection);
}

static int check_shape(Bytes rest, Error *err)
{
    bool ended = false;
    int depth = 0;

    if (rest.size > MAX_SQL_BYTES)
        return error_set(err, ERROR_INVALID, "it is longer than 64 KiB");
    for (Token token; (token = token_next(&rest)).kind != TOKEN_END;) {
        if (ended && !token_is_sign(token, ";"))
            return error_set(err, ERROR_INVALID, "it must be one statement");
        ended = token_is_sign(token, ";");
        depth += token_is_sign(token, "(") - token_is_sign(token, ")");
        if (depth > MAX_DEPTH)
            return error_set(err, ERROR_INVALID, "its parentheses are more than %d deep",
                             MAX_DEPTH);
    }
    return 0;
}

int sql_check(const char *sql, Error *err)
{
    AUTO(connection_close) sqlite3 *connection = NULL;
    sqlite3_stmt *statement = NULL;
    bool selects = false;
    Bytes text = bytes_of(sql);

    if (check_shape(text, err) < 0)
        return error_return(err);
    if (sqlite3_open(":memory:", &connection) != SQLITE_OK)
        return error_set(err, ERROR_FAILED, "SQLite could not start");
    sqlite3_set_authorizer(connection, refuse_all, &selects);
    int code = sqlite3_prepare_v2(connection, sql, -1, &statement, NULL);
    sqlite3_finalize(statement);

    Bytes message = bytes_of(sqlite3_errmsg(connection));
    if (bytes_contains_any(message,
                           WORDS("syntax error", "incomplete input", "unrecognized token")) ||
        (selects && code != SQLITE_AUTH && !bytes_contains(message, "not authorized")))
        return error_set(err, ERROR_INVALID, "the SQL does not parse: %.300s", message.data);
    if (!selects || !token_is_word(token_next(&text), WORDS("select", "with", "values")))
        return error_set(err, ERROR_INVALID, "it must be a SELECT");
    return 0;
}

bool sql_mentions(const char *sql, const char *table)
{
    size_t size = strlen(table);

    /* A quote in it would be doubled. SQLite takes a string for a name, too, where it needs one. */
    if (strpbrk(table, "\"'`"))
        return true;
    for (Bytes rest = bytes_of(sql); rest.size;) {
        Bytes text = token_next(&rest).text;
        if (bytes_starts_with_any_case(text, table) &&
            (text.size == size || text.data[size] == '.'))
            return true;
    }
    return false;
}

bool sql_may_read(const char *sql, const char *column)
{
    Bytes rest = bytes_of(sql);
    Token before = { 0 };

    for (Token token = token_next(&rest), after; token.kind != TOKEN_END; token = after) {
        after = token_next(&rest);
        if (token_names(token, column) && !token_is_word(before, WORDS("as")) &&
            !token_is_sign(after, "(."))
            return true;
        before = token;
    }
    return false;
}

bool sql_quotes(const char *sql, const char *text)
{
    for (Bytes rest = bytes_of(sql); rest.size;) {
        Token token = token_next(&rest);
        if (token.kind == TOKEN_STRING && bytes_equal(token.text, text))
            return true;
    }
    return false;
}

char *sql_ungroup(const char *sql)
{
    int depth = 0;

    for (Bytes rest = bytes_of(sql); rest.size;) {
        Token token = token_next(&rest);
        depth += token_is_sign(token, "(") - token_is_sign(token, ")");
        if (depth == 0 && token_is_word(token, WORDS("group")))
            return alloc_substring(sql, (size_t)(token.text.data - sql));
    }
    return NULL;
}

/* What is between one pair of parentheses, or the whole query. */
typedef struct Block {
    SqlLineage *lineage;
    StrList *names; /* takes those of its results that float */
    uint64_t floating;
    bool selects; /* or else it holds arguments, or is part of an expression */
    bool has_star;
    bool in_list;
    bool in_condition; /* between WHEN and THEN */
    size_t column;
    Bytes item; /* the text of the current result, so far */
    bool item_floats;
    Token last;
    Token before_last;
    Bytes last_group; /* the text of the latest inner parentheses */
} Block;

static const char *const list_enders[] = { "from",      "where",  "group", "having",
                                           "order",     "limit",  "union", "except",
                                           "intersect", "window", NULL };
static const char *const non_operands[] = { "select", "distinct", "all",     "case", "when",
                                            "then",   "else",     "and",     "or",   "not",
                                            "by",     "is",       "between", NULL };
static const char *const floating_functions[] = {
    "avg",         "total",
    "sqrt",        "pow",
    "power",       "exp",
    "ln",          "log",
    "log2",        "log10",
    "julianday",   "percent_rank",
    "cume_dist",   "median",
    "percentile",  "var_pop",
    "var_samp",    "stddev_pop",
    "stddev_samp", "corr",
    "regr_slope",  "regr_intercept",
    NULL,
};

static bool is_operand(Token token)
{
    return token.kind == TOKEN_STRING || token.kind == TOKEN_NUMBER || token_is_sign(token, ")") ||
           (token_is_name(token) && !token_is_word(token, non_operands));
}

static bool has_name(const StrList *names, Bytes name)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *known = names->items[i];
        if (name.size == strlen(known) && bytes_starts_with_any_case(name, known))
            return true;
    }
    return false;
}

static void add_name(StrList *names, Bytes name)
{
    if (!has_name(names, name))
        strlist_adopt(names, bytes_to_string(name));
}

/* A result with no alias is called by its expression. */
static void end_item(Block *block)
{
    if (block->in_list && block->item_floats) {
        bool has_alias = token_is_name(block->last) && !token_is_word(block->last, WORDS("end")) &&
                         is_operand(block->before_last);

        block->floating |= UINT64_C(1) << MIN(block->column, LAST_BIT);
        if (block->selects)
            add_name(block->names, has_alias ? block->last.text : bytes_trim(block->item));
    }
    block->item_floats = false;
    block->column++;
}

/* WITH t (a, b) AS (...) names its columns by position. */
static void name_by_position(SqlLineage *lineage, Bytes names, uint64_t floating)
{
    for (size_t column = 0; names.size;) {
        Token token = token_next(&names);
        column += token_is_sign(token, ",");
        if (token_is_name(token) && floating >> MIN(column, LAST_BIT) & 1)
            add_name(&lineage->inner_names, token.text);
    }
}

static Block trace_block(SqlLineage *lineage, StrList *names, Bytes *rest);

static void trace_group(Block *block, Bytes *rest)
{
    Bytes start = *rest;
    Block inner = trace_block(block->lineage, &block->lineage->inner_names, rest);

    if (token_is_word(block->last, WORDS("as")) && token_is_sign(block->before_last, ")"))
        name_by_position(block->lineage, block->last_group, inner.floating);
    block->last_group = bytes_head(start, (size_t)(rest->data - start.data));

    bool counts =
        !block->in_condition &&
        !token_is_word(block->last, WORDS("decimal_round", "count", "over", "filter", "in"));
    block->item_floats |=
        counts && (inner.floating || token_is_word(block->last, floating_functions));
}

static void trace_token(Block *block, Token token)
{
    if (token_is_word(token, WORDS("select"))) {
        block->selects = true;
        block->in_list = true;
        block->item_floats = false;
        block->column = 0;
    } else if (token_is_sign(token, ",;") || token_is_word(token, list_enders)) {
        end_item(block);
        block->in_list &= token_is_sign(token, ",");
    } else if (token_is_word(token, WORDS("when", "then"))) {
        block->in_condition = token_is_word(token, WORDS("when"));
    } else if (token_is_sign(token, "+-*/") && is_operand(block->last)) {
        block->item_floats |= !block->in_condition;
    } else if (token_is_sign(token, "*")) {
        block->has_star |= block->in_list;
    } else if (token_is_name(token) && !token_is_word(block->last, WORDS("as")) &&
               !block->in_condition) {
        block->item_floats |= has_name(&block->lineage->inner_names, token.text);
    }
}

/* sql_check() has bounded the depth. */
static Block trace_block(SqlLineage *lineage, StrList *names, Bytes *rest)
{
    Block block = {
        .lineage = lineage, .names = names, .in_list = true, .item = { rest->data, 0 }
    };

    for (Token token; (token = token_next(rest)).kind != TOKEN_END && !token_is_sign(token, ")");) {
        if (token_is_word(token, WORDS("with")))
            block.in_list = false;
        if (token_is_sign(token, "(")) {
            trace_group(&block, rest);
            token.text = bytes_of(")");
        } else {
            trace_token(&block, token);
        }
        if (token_is_sign(token, ",") || token_is_word(token, WORDS("select", "distinct", "all")))
            block.item.data = rest->data;
        block.item.size = (size_t)(rest->data - block.item.data);
        block.before_last = block.last;
        block.last = token;
    }
    end_item(&block);
    return block;
}

/* A name may be used before the subquery that gives it, so each pass may learn of more. */
SqlLineage sql_trace(const char *sql)
{
    SqlLineage lineage = { 0 };
    size_t known = SIZE_MAX;

    for (int pass = 0; pass < MAX_TRACES && known != lineage.inner_names.count; pass++) {
        Bytes rest = bytes_of(sql);

        known = lineage.inner_names.count;
        Block block = trace_block(&lineage, &lineage.result_names, &rest);
        lineage.floating = block.floating;
        lineage.has_star = block.has_star;
    }
    return lineage;
}

bool sql_is_floating(const SqlLineage *lineage, size_t column, const char *column_name)
{
    Bytes name = bytes_of(column_name);

    if (!lineage->has_star)
        return lineage->floating >> MIN(column, LAST_BIT) & 1;
    return has_name(&lineage->inner_names, name) || has_name(&lineage->result_names, name);
}

void sql_lineage_free(SqlLineage *lineage)
{
    strlist_free(&lineage->inner_names);
    strlist_free(&lineage->result_names);
}

static int compare_words(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

void sql_gather_words(const char *sql, StrList *words)
{
    for (Bytes rest = bytes_of(sql); rest.size;) {
        Token token = token_next(&rest);
        if (token.kind != TOKEN_SIGN)
            strlist_adopt(words, alloc_printf("%.*s.", (int)token.text.size, token.text.data));
    }
    if (words->count)
        qsort(words->items, words->count, sizeof(char *), compare_words);
}

static int compare_start(const void *start, const void *word)
{
    return strncasecmp(start, *(char *const *)word, strlen(start));
}

/* Each word ends with a dot, so that a table and its sheets all start alike. */
bool sql_words_mention(const StrList *words, const char *table)
{
    AUTO_FREE char *start = alloc_printf("%s.", table);

    return words->count && (strpbrk(table, "\"'`") || bsearch(start, words->items, words->count,
                                                              sizeof(char *), compare_start));
}
