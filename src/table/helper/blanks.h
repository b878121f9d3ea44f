/* Cells that are blank, or no number, where a query takes them for one. */
#pragma once

#include "table/helper/schema.h"

/*
 * Whether the last statement reads such a cell in a column of numbers. If so, says which. With
 * `culprit`, it looks for a column that may hold that text, of any type.
 */
bool blanks_find(const Schema *schema, const char *culprit, Buffer *where);

/*
 * SQL's operators take such a cell for 0 before sum() can refuse it. This finds that out, by
 * running the statement again with another number in their place.
 */
int blanks_are_computed_with(Schema *schema, const char *sql, sqlite3_stmt *statement,
                             bool *ret_they_are, Error *err);
