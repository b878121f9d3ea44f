/* The orders of text: blank_last, moments (by their zones), and reversed, to see if order matters.
 */
#pragma once

#include <sqlite3.h>

#include "table/helper/dialect.h"

int collation_register(sqlite3 *connection, Dialect *dialect);
