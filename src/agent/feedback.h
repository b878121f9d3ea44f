/*
 * Tells a model what went wrong, without the data that an error may quote.
 *
 * Where a figure fails a check by a factor of 100, 1,000 or a million, or by its rounding, the
 * feedback says so. It never gives the figure.
 */
#pragma once

#include "agent/task.h"

/* Why the last round failed, for the next. `advice` is fit to send, or NULL. */
char *feedback_for_round(const Task *task, const char *advice);

void feedback_add_code_error(const Task *task, const Round *round, Buffer *out);

/* Appends it as one line. */
void feedback_add_scrubbed(const Task *task, Bytes text, Buffer *out);
