/* The orders of text: blank_last, moments (by their zones), and reversed, to see if order matters.
 */
#pragma once

#include <sqlite3.h>

#include "check/helper/sql/dialect.h"

int collation_register(sqlite3 *connection, Dialect *dialect);
