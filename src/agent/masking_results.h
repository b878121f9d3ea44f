/*
 * Tells the numbers that a script has computed from those that it has copied from its inputs.
 *
 * A number is copied if an input holds it: in any cell of any sheet, within text, or in the bytes
 * of a file that is no table. 1.200,50 matches 1200.5, and a number of five digits or more matches
 * what it is rounded from. If that search fails, all numbers are hidden. Numbers that the model has
 * seen pass, and one such as 3.5e-05 passes whole or is hidden whole.
 */
#pragma once

#include "agent/task.h"

/*
 * Has the task's masker pass those numbers of `text` that no input holds. It hides all others, and
 * so all if the table helper fails. Only a cancellation is a failure.
 */
int masking_note_results(Task *task, Bytes text, Error *err);
