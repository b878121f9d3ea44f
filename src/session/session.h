/*
 * One session, apart from its sandbox: the settings that its steps inherit, and what they have
 * brought and made so far. session/registry.h says who may touch which part when.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/json.h"
#include "engine/execute.h"

typedef struct SessionOptions {
    RunRequest request; /* with no code and no inputs */
    uint64_t idle_ms;   /* either may be LIMIT_UNSET */
    uint64_t lifetime_ms;
} SessionOptions;

typedef struct Session {
    Id id;
    ExecSpec spec; /* of a step that asks for nothing; each adds to its variables and inputs */
    Limits given_limits;
    uint64_t idle_ms;
    uint64_t lifetime_ms;
    Placement placement;
    uint64_t created_unix_ms;
    uint64_t created_ms; /* on the monotonic clock */

    pthread_mutex_t admitting;
    uint64_t steps;
    Id last_run_id;

    WorkspaceSnapshot snapshot;

    unsigned users; /* steps that have entered and not left */
    uint64_t idle_since_ms;
    _Atomic bool has_ended; /* a step may read it without the mutex */
    TAILQ_ENTRY(Session) link;
} Session;

SessionOptions session_options_new(void);
void session_options_free(SessionOptions *options);

/* An empty text asks for the defaults. Every failure is ERROR_INVALID. */
int session_options_parse(Bytes text, SessionOptions *options, Error *err);

/* Gives a step what it leaves to the session. ERROR_INVALID for what no step can change. */
int session_complete_step(const Session *session, ExecSpec *step, Error *err);

/* Once it has been admitted. */
void session_count_step(Session *session, const ExecSpec *step, const Id *run_id);

/* ERROR_INPUT if the step's inputs can't stand beside those that are there. */
int session_check_inputs(const Session *session, const ExecSpec *step, Error *err);

/* Once they have been staged. It takes their pins over. */
void session_add_inputs(Session *session, ExecSpec *step);

/* When it would end if nothing more happened, on the monotonic clock. */
uint64_t session_end_ms(const Session *session);

json_t *session_to_json(const Session *session);
json_t *session_files_to_json(const Session *session);

void session_free(Session *session);
