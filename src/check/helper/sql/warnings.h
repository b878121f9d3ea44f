/*
 * Looks for signs of a slip in a model's query. The model's code may have the same slip, and the
 * two would then agree.
 *
 * A search for blanks or duplicates may find nothing, and sum(quantity * price) may repeat a price:
 * neither is warned of.
 */
#pragma once

#include "check/helper/sql/schema.h"

/* Adds to the schema's warnings. The query must have passed its dry run. */
void warnings_find(Schema *schema, const Query *query);
