/*
 * What can be told of a query from its text alone. Nothing here runs one.
 *
 * SQLite only parses it, so that a bad one is refused early.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"

/* Refuses, with ERROR_INVALID, anything but one SELECT that parses. */
int sql_check(const char *sql, Error *err);

/* Whether it has this table's name in it, or that of one of its sheets. */
bool sql_mentions(const char *sql, const char *table);

/* Whether it has that name where a column's may stand; and whether it has that string. */
bool sql_may_read(const char *sql, const char *column);
bool sql_quotes(const char *sql, const char *text);

/* The query over all rows at once, in a new string; or NULL if it has no GROUP BY of its own. */
char *sql_ungroup(const char *sql);

/* sql_mentions() for many tables: gathers the words of some queries once, to look each up in. */
void sql_gather_words(const char *sql, StrList *words);
bool sql_words_mention(const StrList *words, const char *table);

/*
 * Which of a query's results come from binary floating point: from avg, from SQL's own operators,
 * or from a name that stands for such a result. A value does not show that; 0.125 may be an exact
 * sum or an average.
 */
typedef struct SqlLineage {
    uint64_t floating;    /* a bit for each result column; the last stands for all that follow */
    bool has_star;        /* the positions are then unknown, and only names tell */
    StrList inner_names;  /* of floating results of subqueries */
    StrList result_names; /* of its own, which the results beside them can't refer to */
} SqlLineage;

SqlLineage sql_trace(const char *sql);
bool sql_is_floating(const SqlLineage *lineage, size_t column, const char *column_name);
void sql_lineage_free(SqlLineage *lineage);
