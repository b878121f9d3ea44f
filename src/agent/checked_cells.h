/*
 * Which cells of the results the passing queries vouch for. That a query reads a column is not
 * enough: it may add the column up, take some of its rows, or leave out the labels.
 *
 * So each passing `actual` is run once more, and a cell counts if a row that it gives has both the
 * cell and its labels. No analysis of the SQL could tell that as surely.
 */
#pragma once

#include "agent/result_table.h"
#include "agent/task.h"

/* Chooses the tables' labels too. No cell is checked unless `is_trusted`. */
int checked_cells_find(Task *task, ResultTables *tables, bool is_trusted, Error *err);
