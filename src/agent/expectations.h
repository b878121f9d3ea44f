/*
 * Where the caller has said nothing of the result, the model turns the question into checks.
 *
 * A proposal is tried on the inputs: `actual` may not read them, and `expected` must read them and
 * give a row. It goes back once if it can't be used, once for a doubt that the model may settle,
 * and once for a warning. The coder is told its columns, with their units and precision.
 */
#pragma once

#include "agent/task.h"

/* The conversation that writes them. It never sees the code. */
typedef struct Checker {
    Conversation messages;
    json_t *base;      /* the caller's expectations */
    const char *reply; /* the last, which belongs to the task */
} Checker;

/*
 * Adds the model's artifacts and queries to the task's expectations, or says in `unverified` why
 * there are none. It finishes the task if they show that the data is lacking.
 */
int expectations_generate(Task *task, Checker *checker, Error *err);

/* Has them written again, for a reason that is fit to send; or else withdraws them. */
int expectations_repair(Task *task, Checker *checker, const char *why, Error *err);

/* Takes them away, after they have proved broken. */
int expectations_withdraw(Task *task, const char *why, Error *err);

void checker_free(Checker *checker);
