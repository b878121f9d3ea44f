/*
 * The processes of one session, and a thread that takes in their output and their exits for as
 * long as any is left, or any of their orphans.
 */
#pragma once

#include "session/process.h"
#include "session/session.h"

enum { MAX_RUNNING_PROCESSES = 64 };

ProcessTable *process_table_new(Session *session);

/* Those that are still running are recorded as interrupted, for that reason. */
void process_table_end_all(ProcessTable *table, const char *reason);
void process_table_free(ProcessTable *table);

/*
 * For whoever has acquired the session. It begins the process's record, and makes the CALL_START,
 * whose data it fills in. The process has been recorded if it could not be started.
 */
int process_table_start(ProcessTable *table, Process *process, const StrList *argv,
                        SessionCall call, Error *err);

/* For whoever has the session to itself: from the first until the second, nothing of it runs. */
void process_table_suspend(ProcessTable *table);
void process_table_resume(ProcessTable *table);

/* Whether any process may be left, orphans too. */
bool process_table_may_have_any(ProcessTable *table);

/* A reference to each, the oldest first, with NULL after the last. */
Process **process_table_list(ProcessTable *table);
void process_list_free(Process ***list);
