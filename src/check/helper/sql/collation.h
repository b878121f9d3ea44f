/* Collations: blank_last, moments (timestamps by their zones), and reversed (to test order). */
#pragma once

#include <sqlite3.h>

#include "check/helper/sql/dialect.h"

int collation_register(sqlite3 *connection, Dialect *dialect);
