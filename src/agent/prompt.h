/* All that a model is told of the question and the files. It is never given a file. */
#pragma once

#include "agent/task.h"

enum { PROMPT_SAMPLE_ROWS = 3 };

/* For the call that writes the code: how to read each table, and what to write. */
char *prompt_for_code(const Task *task);

/* For the call that writes the checks, which sees no code: the tables as SQL has them. */
char *prompt_for_expectations(const Task *task);

/* The question, with those before it and the definitions. */
void prompt_add_question(const Task *task, Buffer *out);

/* Why the last round failed, for the next. */
char *prompt_feedback(const Task *task);
