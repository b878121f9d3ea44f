#include "check/helper/sql/dialect.h"

#include <ctype.h>

#include "base/alloc.h"
#include "model/sql_query.h"
#include "model/sql_token.h"

enum {
    MARGIN = 4, /* of blank tokens at either end, so that a rule may look around freely */
    DATE_BYTES = 10,
};

#define EQUAL WORDS("=", "==")
#define UNEQUAL WORDS("!=", "<>")
#define ORDERING WORDS("<", "<=", ">", ">=")

/* A token, and what is to become of it. */
typedef struct Piece {
    Token token;
    Bytes space;
    Bytes source;
    int depth;
    Buffer before;
    char *instead;
    Buffer after;
} Piece;

typedef struct Rewrite {
    Dialect *dialect;
    ColumnList columns;
    bool has_blank_text; /* among those columns */
    bool has_nulls;
    bool has_marks;
    bool has_times;
    bool has_strftime;
    Piece *pieces;
    size_t count;
} Rewrite;

static void split(Rewrite *rewrite, const char *sql)
{
    Bytes rest = bytes_of(sql);
    int depth = 0;

    for (size_t ends = 0; ends < MARGIN;) {
        const char *start = rest.data;
        Token token = rewrite->count < MARGIN ? (Token){ TOKEN_END, BYTES("") } : token_next(&rest);
        bool is_quoted = token.kind == TOKEN_STRING || token.kind == TOKEN_QUOTED_NAME;
        Piece *piece = ARRAY_PUSH(rewrite->pieces, rewrite->count);

        depth -= token_is_sign(token, ")");
        *piece = (Piece){ token, BYTES(""), BYTES(""), .depth = depth };
        depth += token_is_sign(token, "(");
        ends += token.kind == TOKEN_END && rewrite->count > MARGIN;
        if (token.kind == TOKEN_END)
            continue;
        piece->space = (Bytes){ start, (size_t)(token.text.data - is_quoted - start) };
        piece->source = (Bytes){ token.text.data - is_quoted, token.text.size + 2 * is_quoted };
    }
}

static void rewrite_free(Rewrite *rewrite)
{
    for (Piece *piece = rewrite->pieces; piece < rewrite->pieces + rewrite->count; piece++) {
        buffer_free(&piece->before);
        free(piece->instead);
        buffer_free(&piece->after);
    }
    free(rewrite->pieces);
}

static bool is(const Piece *piece, const char *const *texts)
{
    return piece->token.kind == TOKEN_SIGN ? bytes_equal_any(piece->token.text, texts)
                                           : token_is_word(piece->token, texts);
}

static bool is_arithmetic(const Piece *piece)
{
    return token_is_sign(piece->token, "+-*/%|&") || is(piece, WORDS("<<", ">>"));
}

/* Whether it is a literal, and the whole of its side of a comparison. */
static bool is_lone(const Piece *piece, TokenKind kind)
{
    return piece->token.kind == kind && !is_arithmetic(piece + 1) && !is_arithmetic(piece - 1) &&
           !is(piece + 1, WORDS("collate", "escape")) && !is(piece - 1, WORDS("."));
}

static void replace(Piece *piece, char *text)
{
    free(piece->instead);
    piece->instead = text;
}

/* Of several with that name, one with missing cells. */
static const Column *column_at(const Rewrite *rewrite, const Piece *piece)
{
    const Column *found = NULL;

    if (is(piece + 1, WORDS("(", ".")) || is(piece - 1, WORDS("as")))
        return NULL;
    for (size_t i = 0; token_is_name(piece->token) && i < rewrite->columns.count; i++) {
        const Column *column = rewrite->columns.items[i].column;
        if (token_names(piece->token, column->name) && (!found || column_gaps(column).count))
            found = column;
    }
    return found;
}

/* The start of input.t.amount */
static Piece *name_start(Piece *piece)
{
    while (is(piece - 1, WORDS(".")))
        piece -= 2;
    return piece;
}

static Piece *name_end(Piece *piece)
{
    while (is(piece + 1, WORDS(".")))
        piece += 2;
    return piece;
}

/* The last token of the argument or term that starts there. */
static Piece *item_end(Piece *first)
{
    Piece *piece = first;

    while (piece[1].token.kind != TOKEN_END && piece[1].depth >= first->depth &&
           !(piece[1].depth == first->depth && is(piece + 1, WORDS(","))))
        piece++;
    return piece;
}

/* What is wrapped later lies within what was wrapped earlier. */
static void wrap(Piece *first, Piece *last, const char *before, const char *after)
{
    Buffer outer = last->after;

    buffer_append(&first->before, bytes_of(before));
    last->after = (Buffer){ 0 };
    buffer_printf(&last->after, "%s%s", after, buffer_bytes(&outer).data);
    buffer_free(&outer);
}

/* What is no plain column may come from any that the query reads. */
static bool may_be_null(const Rewrite *rewrite, const Column *column)
{
    return column ? column->type != COLUMN_TEXT && column_gaps(column).count : rewrite->has_nulls;
}

static bool may_be_blank_text(const Rewrite *rewrite, const Column *column)
{
    return column ? column->type == COLUMN_TEXT && column_gaps(column).count
                  : rewrite->has_blank_text;
}

/* '', or a mark such as N/A that the column has had. */
static bool means_missing(const Rewrite *rewrite, const Piece *piece, const Column *column)
{
    Cell cell = { .text = piece->token.text };
    DateText room;

    if (!is_lone(piece, TOKEN_STRING) || cell.text.size == 0)
        return is_lone(piece, TOKEN_STRING);
    if (!column)
        return rewrite->has_marks && text_is_plain_missing_mark(cell.text);
    return (column_gaps(column).count > column->blanks.count || column->na_values) &&
           !cell_is_value(cell) && column_read(column, cell, &room).kind == DATUM_MISSING;
}

bool dialect_takes_slip(Dialect *dialect, Slip slip)
{
    dialect->possible_slips |= slip;
    return dialect->slips & slip;
}

/* Returns whether the literal means a missing cell. It is then written as those cells are. */
static bool rewrite_missing(const Rewrite *rewrite, Piece *literal, const Column *column)
{
    const char *filler = may_be_null(rewrite, column) ? rewrite->dialect->filler : NULL;

    if (!means_missing(rewrite, literal, column))
        return false;
    replace(literal, alloc_string(filler ? filler : "''"));
    return true;
}

/* A test of NULL is NULL. This says what it is instead. */
static void end_test(Rewrite *rewrite, Piece *last, const Column *column, bool is_negated,
                     bool seeks_missing)
{
    if (may_be_null(rewrite, column) &&
        (seeks_missing || (is_negated && dialect_takes_slip(rewrite->dialect, SLIP_UNEQUAL))))
        wrap(last, last, "", seeks_missing && is_negated ? " IS 1 " : " IS NOT 0 ");
}

static bool is_day(Bytes text)
{
    for (size_t i = 0; i < DATE_BYTES; i++)
        if (i == text.size || (i == 4 || i == 7 ? text.data[i] != '-' : !isdigit(text.data[i])))
            return false;
    return true;
}

/* A timestamp is written as its column writes one. */
static void rewrite_timestamp(Piece *literal, const Column *column)
{
    WrittenDate date;

    if (date_scan(literal->token.text, ENGLISH, &date) && date_fits(&date, ORDER_YMD))
        replace(literal,
                alloc_printf("'%s'", date_format(&date, ORDER_YMD,
                                                 column->dates.has_times || date_has_time(&date))
                                         .text));
}

/* Dates compare as text, so "24" after one comes after all its times. */
static void rewrite_day(Rewrite *rewrite, Piece *sign, Piece *literal)
{
    const char *day = literal->token.text.data;

    if (!rewrite->has_times || is(sign, WORDS("<", ">=", "between", "when")) ||
        dialect_takes_slip(rewrite->dialect, SLIP_MIDNIGHT))
        return;
    if (is(sign, EQUAL) || is(sign, UNEQUAL)) {
        replace(sign, alloc_string(is(sign, EQUAL) ? " BETWEEN " : " NOT BETWEEN "));
        replace(literal, alloc_printf("'%.10s' AND '%.10s 24'", day, day));
    } else {
        replace(literal, alloc_printf("'%.10s 24'", day));
    }
}

/* The cast gives its affinity to the other side, where text that is a number then becomes one. */
static void rewrite_literal(Rewrite *rewrite, Piece *sign, Piece *literal, const Column *column)
{
    Bytes text = literal->token.text;
    bool is_text = is_lone(literal, TOKEN_STRING);
    bool is_date_part = is_text && rewrite->has_strftime && is(sign - 1, WORDS(")")) &&
                        text.size == 1 && isdigit((unsigned char)*text.data);

    if (is_date_part || (is_lone(literal, TOKEN_NUMBER) && !(column && column_is_numeric(column))))
        wrap(literal, literal, " CAST(", " AS NUMERIC)");
    else if (is_text && is_day(text) && text.size == DATE_BYTES &&
             (!column || column->type == COLUMN_DATE))
        rewrite_day(rewrite, sign, literal);
    else if (is_text && is_day(text) && column && column->type == COLUMN_DATE)
        rewrite_timestamp(literal, column);
}

/* Of an operand of <, > or BETWEEN. `other` is the first token of the other side. */
static void rewrite_ordered(Rewrite *rewrite, Piece *name, Piece *other)
{
    const Column *column = column_at(rewrite, name);
    const Column *rival = column_at(rewrite, name_end(other));
    bool meets_day = (is(other, WORDS("date")) && is(other + 1, WORDS("("))) ||
                     (rival && rival->type == COLUMN_DATE && !rival->dates.has_times);

    if (!column)
        return;
    if (column->type == COLUMN_TEXT &&
        (is_lone(other, TOKEN_NUMBER) || (rival && column_is_numeric(rival))))
        wrap(name_start(name), name, " as_number(", ")");
    else if (may_be_blank_text(rewrite, column))
        wrap(name_start(name), name, " nullif(", ", '')");
    else if (column->type == COLUMN_DATE && column->dates.has_times && meets_day &&
             !dialect_takes_slip(rewrite->dialect, SLIP_MIDNIGHT))
        wrap(name_start(name), name, " substr(", ", 1, 10)");
}

static void rewrite_comparison(Rewrite *rewrite, Piece *sign)
{
    Piece *literal = sign + 1;
    Piece *last =
        token_is_name(literal->token) ? name_end(literal) : literal + is(literal, WORDS("-"));
    const Column *left = column_at(rewrite, sign - 1);
    const Column *right = is_arithmetic(last + 1) ? NULL : column_at(rewrite, last);

    if (is(sign, ORDERING)) {
        rewrite_ordered(rewrite, sign - 1, literal);
        if (right)
            rewrite_ordered(rewrite, last, name_start(sign - 1));
    } else if (right && is_lone(sign - 1, TOKEN_STRING)) {
        end_test(rewrite, last, right, is(sign, UNEQUAL),
                 rewrite_missing(rewrite, sign - 1, right));
    } else if (left && right && is(sign, EQUAL) && may_be_blank_text(rewrite, left)) {
        wrap(name_start(sign - 1), sign - 1, " nullif(", ", '')");
    } else if (right || is_lone(last, TOKEN_STRING) ||
               (last->token.kind == TOKEN_NUMBER && !is_arithmetic(last + 1))) {
        end_test(rewrite, last, right && may_be_null(rewrite, right) ? right : left,
                 is(sign, UNEQUAL), rewrite_missing(rewrite, last, left));
    }
    rewrite_literal(rewrite, sign, literal, left);
}

static void rewrite_between(Rewrite *rewrite, Piece *word)
{
    Piece *operand = word - 1 - is(word - 1, WORDS("not"));
    const Column *column = column_at(rewrite, operand);
    Piece *joint = word + 1;

    while (joint->token.kind != TOKEN_END &&
           !(joint->depth == word->depth && is(joint, WORDS("and"))))
        joint++;
    rewrite_ordered(rewrite, operand, joint + 1);
    rewrite_literal(rewrite, word, word + 1, column);
    rewrite_literal(rewrite, joint, joint + 1, column);
}

static void rewrite_list(Rewrite *rewrite, Piece *word)
{
    bool is_negated = is(word - 1, WORDS("not"));
    const Column *column = column_at(rewrite, word - 1 - is_negated);
    bool seeks_missing = false;
    bool has_text = false;
    Piece *end = word + 1;

    /* One NULL among a subquery's values would make NOT IN true of nothing. */
    if (is_negated && rewrite->has_nulls && is(word + 2, WORDS("select", "with"))) {
        for (end++; end->depth > word->depth;)
            end++;
        wrap(end, end, "", " IS NOT 0 ");
        return;
    }
    for (; is(end, end == word + 1 ? WORDS("(") : WORDS(",")); end += 2) {
        if (!is_lone(end + 1, TOKEN_STRING) && !is_lone(end + 1, TOKEN_NUMBER))
            return;
        has_text |= end[1].token.kind == TOKEN_STRING;
        seeks_missing |= rewrite_missing(rewrite, end + 1, column);
    }
    if (end == word + 1)
        return;
    end_test(rewrite, end, column, is_negated, seeks_missing);

    /* The values of a list have no affinity, but those of a subquery do. */
    if (has_text || (column && column_is_numeric(column)))
        return;
    wrap(word + 2, end - 1, "SELECT CAST(column1 AS NUMERIC) FROM (VALUES (", "))");
    for (Piece *comma = word + 3; comma < end; comma += 2)
        replace(comma, alloc_string("), ("));
}

static void rewrite_order(const Rewrite *rewrite, Piece *by)
{
    bool has_collation = false;

    for (Piece *piece = by + 1;; piece++) {
        bool is_own = piece->depth == by->depth && piece > by + 1;
        bool follows_operand = piece[-1].token.kind != TOKEN_SIGN || is(piece - 1, WORDS(")"));
        bool ends_all = piece->token.kind == TOKEN_END || piece->depth < by->depth ||
                        (is_own && follows_operand &&
                         is(piece, WORDS("limit", "rows", "range", "groups", ";")));

        has_collation |= is(piece, WORDS("collate"));
        if ((ends_all || (is_own && is(piece, WORDS(",")))) && !is(piece - 1, WORDS("desc")) &&
            !is(piece - 2, WORDS("nulls"))) {
            Piece *after = is(piece - 1, WORDS("asc")) ? piece - 1 : piece;

            piece->space = bytes_of(" NULLS LAST ");
            if (rewrite->has_blank_text && !has_collation)
                after->space = bytes_of(after == piece ? " COLLATE blank_last NULLS LAST "
                                                       : " COLLATE blank_last ");
        }
        if (ends_all)
            return;
    }
}

/* Anywhere but on its own, or beside a string. */
static bool is_taken_as_truth(Piece *name)
{
    const Piece *before = name_start(name) - 1;
    const Piece *operand = name + 2 + is(name + 2, WORDS("not", "("));

    if (is(name + 1, EQUAL) || is(name + 1, UNEQUAL) || is(name + 1, WORDS("is", "in")))
        return operand->token.kind == TOKEN_NUMBER || is(operand, WORDS("true", "false"));
    if (is(name + 1, WORDS("like", "glob", "not", "collate", "||")) || is(before, WORDS("||")))
        return false;
    return is_arithmetic(before) || is_arithmetic(name + 1) || is(name + 1, WORDS("and", "or")) ||
           is(before, WORDS("where", "and", "or", "not", "when")) ||
           (is(before, WORDS("(")) && is(before - 1, WORDS("sum", "avg", "total", "iif", "cast")));
}

static void rewrite_name(Rewrite *rewrite, Piece *name, const Column *column)
{
    const Piece *before = name_start(name) - 1;
    Piece *tested = name + 2 + is(name + 2, WORDS("not"));
    bool is_tested = is(name + 1, WORDS("is"));

    if (column_is_boolean(column) && is_taken_as_truth(name))
        wrap(name_start(name), name, " as_truth(", ")");
    if (may_be_blank_text(rewrite, column) && is_tested && is(tested, WORDS("null")))
        wrap(name_start(name), name, " nullif(", ", '')");
    if (!may_be_null(rewrite, column))
        return;

    /* Where it is taken as text, a missing cell is empty. */
    if (is(before, WORDS("||", "case")) || is(name + 1, WORDS("||", "like")) ||
        (is_tested && tested->token.kind == TOKEN_STRING) ||
        (is(before, WORDS("(")) && is(before - 1, WORDS("length", "typeof"))) ||
        (is(before - 1, WORDS("trim")) && is(before - 3, WORDS("length"))))
        wrap(name_start(name), name, " ifnull(", ", '')");
    if (rewrite->dialect->filler && column_is_numeric(column) && is_tested &&
        is(tested, WORDS("null")))
        replace(tested, alloc_string(rewrite->dialect->filler));
}

/* These would count a blank among words, or choose it. */
static void rewrite_call(const Rewrite *rewrite, Piece *function)
{
    Piece *first = function + 2 + is(function + 2, WORDS("distinct", "all"));
    Piece *last = item_end(first);
    const Column *column = name_start(last) == first ? column_at(rewrite, last) : NULL;

    if (first->depth > function->depth && !is(first, WORDS("*")) &&
        may_be_blank_text(rewrite, column))
        wrap(first, last, " nullif(",
             rewrite->dialect->is_reversed ? ", '') COLLATE reversed" : ", '')");
}

/* To divide by a constant is often to ask how many times it fits, as in year / 10 * 10. */
static void rewrite_division(Rewrite *rewrite, Piece *sign)
{
    bool is_by_constant = sign[1].token.kind == TOKEN_NUMBER;

    if (is_by_constant ==
        dialect_takes_slip(rewrite->dialect, is_by_constant ? SLIP_FRACTION : SLIP_NO_FRACTION))
        replace(sign, alloc_string(" * 1.0 / "));
}

static void rewrite_piece(Rewrite *rewrite, Piece *piece)
{
    const Column *column = column_at(rewrite, piece);

    if (column)
        rewrite_name(rewrite, piece, column);
    else if (is(piece, EQUAL) || is(piece, UNEQUAL) || is(piece, ORDERING))
        rewrite_comparison(rewrite, piece);
    else if (is(piece, WORDS("between")))
        rewrite_between(rewrite, piece);
    else if (is(piece, WORDS("in")))
        rewrite_list(rewrite, piece);
    else if (is(piece, WORDS("when")) && is(piece + 2, WORDS("then")))
        rewrite_literal(rewrite, piece, piece + 1, NULL);
    else if (is(piece, WORDS("count", "min", "max", "coalesce", "ifnull")) &&
             is(piece + 1, WORDS("(")))
        rewrite_call(rewrite, piece);
    else if (is(piece, WORDS("by")) && is(piece - 1, WORDS("order")))
        rewrite_order(rewrite, piece);
    else if (is(piece, WORDS("/")))
        rewrite_division(rewrite, piece);
    else if (!piece->instead &&
             ((is(piece - 1, WORDS("when")) && is(piece + 1, WORDS("then"))) ||
              (is(piece - 1, WORDS(",")) && is(name_start(piece - 2) - 2, WORDS("nullif")))))
        rewrite_missing(rewrite, piece,
                        is(piece - 1, WORDS(",")) ? column_at(rewrite, piece - 2) : NULL);
}

char *dialect_rewrite(Dialect *dialect, const char *sql, ColumnList columns)
{
    AUTO(rewrite_free)
    Rewrite rewrite = { dialect, columns, .has_strftime = sql_mentions(sql, "strftime") };
    Buffer out = { 0 };

    dialect->is_reversed = false;
    for (size_t i = 0; i < columns.count; i++) {
        const Column *column = columns.items[i].column;

        dialect->is_reversed |= column->flipped & CHOICE_TEXT_ORDER;
        rewrite.has_blank_text |= may_be_blank_text(&rewrite, column);
        rewrite.has_nulls |= may_be_null(&rewrite, column);
        rewrite.has_marks |= column_gaps(column).count > column->blanks.count;
        rewrite.has_times |= column->type == COLUMN_DATE && column->dates.has_times;
    }
    split(&rewrite, sql);
    for (size_t i = MARGIN; i < rewrite.count - MARGIN; i++)
        rewrite_piece(&rewrite, &rewrite.pieces[i]);
    for (const Piece *piece = rewrite.pieces; piece < rewrite.pieces + rewrite.count; piece++) {
        buffer_append(&out, piece->space);
        buffer_append(&out, buffer_bytes(&piece->before));
        buffer_append(&out, piece->instead ? bytes_of(piece->instead) : piece->source);
        buffer_append(&out, buffer_bytes(&piece->after));
    }
    return buffer_take(&out);
}

/* A subquery may give it another name, and ORDER BY may have it by its number. */
bool dialect_computes_with(const char *sql, const char *column)
{
    AUTO(rewrite_free) Rewrite rewrite = { 0 };
    size_t selects = 0;

    split(&rewrite, sql);
    for (Piece *piece = rewrite.pieces + MARGIN; piece->token.kind != TOKEN_END; piece++) {
        const Piece *around[] = { name_start(piece) - 1, piece + 1 };

        selects += is(piece, WORDS("select"));
        if (selects > 1 || is(piece, WORDS("limit", "over")))
            return true;
        for (size_t i = 0; token_names(piece->token, column) && i < ARRAY_SIZE(around); i++)
            if (is_arithmetic(around[i]) || is(around[i], ORDERING) ||
                is(around[i], WORDS("(", "between", "and", "not", "then", "else")) ||
                (piece->depth && is(around[i], WORDS(","))))
                return true;
    }
    return false;
}
