/*
 * One session, apart from its sandbox: the settings that its steps inherit, and what they have
 * brought and made so far. session/registry.h says who may touch which part when.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/json.h"
#include "runner/runner_internal.h"

typedef enum OnIdle {
    ON_IDLE_END,
    ON_IDLE_PAUSE,
    ON_IDLE_UNSET,
} OnIdle;

typedef struct SessionOptions {
    RunRequest request; /* with no code and no inputs */
    uint64_t idle_ms;   /* either may be LIMIT_UNSET */
    uint64_t lifetime_ms;
    OnIdle on_idle;
    bool follows_defaults; /* whenever it is loaded, for its environment, hosts and periods */

    /* Another protocol's secret name for it, and what else that keeps with it. Either may be NULL.
     */
    char *alias;
    json_t *attachment;
} SessionOptions;

typedef enum SandboxState {
    SANDBOX_NONE,
    SANDBOX_OPENING, /* by its first step */
    SANDBOX_OPEN,    /* as far as is known: a paused one may have been ended for its memory */
    SANDBOX_LOST,
} SandboxState;

typedef struct ProcessTable ProcessTable;

/* Times are on the monotonic clock, unless their names say otherwise. */
typedef struct Session {
    Id id;
    Runner *runner;
    pthread_mutex_t *mutex; /* these two are the registry's */
    pthread_cond_t *changed;
    ExecSpec spec; /* of a step that asks for nothing; each adds to its variables and inputs */
    Limits given_limits;
    uint64_t idle_ms;
    uint64_t lifetime_ms;
    uint64_t keep_ms; /* once it is paused; or 0 for as long as the service keeps any */
    bool pauses_when_idle;
    bool follows_defaults;
    Sha256 alias; /* or empty */
    json_t *attachment;
    Placement placement;
    uint64_t created_unix_ms;

    pthread_mutex_t admitting;
    uint64_t steps;
    Id last_run_id;

    /* See lifecycle.h. */
    pthread_cond_t released;
    unsigned sharers;
    bool has_step;              /* among those */
    unsigned exclusive_waiters; /* which keep further steps out */
    pthread_mutex_t writing;    /* held through all the parts of one file */
    bool is_exclusive;
    _Atomic SandboxState sandbox;
    Isolation isolation;
    WorkspaceSnapshot snapshot;
    StoredFiles input_copies; /* of those that were brought back; only their ids */
    ProcessTable *processes;
    _Atomic uint64_t *output_bytes; /* the registry's */

    _Atomic bool is_saved;   /* the store has it, as it was at some time */
    json_t *saved_files;     /* see saved_files.h */
    bool has_lost_variables; /* these two until a step has said so */
    uint64_t files_as_of_ms; /* since the Unix epoch; or 0, if no change has been lost */

    unsigned users; /* steps and calls that have entered and not left */
    uint64_t idle_since_ms;
    uint64_t end_ms;         /* of its lifetime, which begins anew when it is resumed */
    uint64_t save_due_ms;    /* or 0 */
    bool is_being_put_aside; /* by a thread that pauses, moves or saves it */
    _Atomic bool is_unsaved; /* its time was up, and it could only be held still */
    bool is_resuming;        /* it has its place among those that are not paused */
    _Atomic bool is_paused;
    bool is_pausing; /* it is being saved as paused, which may yet fail */
    uint64_t kept_until_ms;
    bool is_stopping;       /* with the service */
    bool is_kept;           /* in the store, when it has ended here */
    _Atomic bool has_ended; /* a step may read it without the mutex */
    TAILQ_ENTRY(Session) link;
} Session;

SessionOptions session_options_new(void);
void session_options_free(SessionOptions *options);

/* An empty text asks for the defaults. Every failure is ERROR_INVALID. */
int session_options_parse(Bytes text, SessionOptions *options, Error *err);
int session_options_parse_for_fork(Bytes text, SessionOptions *options, Error *err);

/* Gives a step what it leaves to the session. ERROR_INVALID for what no step can change. */
int session_complete_step(const Session *session, ExecSpec *step, Error *err);

/* Once it has been admitted. */
void session_count_step(Session *session, const ExecSpec *step, const Id *run_id);

/* A part of that. Those that are not `lasting` are only kept out of later records. */
void session_note_variables(Session *session, const ExecSpec *step, bool are_lasting);

/* ERROR_INPUT if the step's inputs can't stand beside those that are there. */
int session_check_inputs(const Session *session, const ExecSpec *step, Error *err);

/* Once they have been staged. It takes their pins over. */
void session_add_inputs(Session *session, ExecSpec *step);

/* These three take the lock themselves. The first is for one whose sandbox has gone. */
void session_forget_files(Session *session);
void session_touch(Session *session);

/* The back end's call(). It notes if the sandbox turns out to be gone. */
int session_call(Session *session, const SessionCall *call, CallReply *reply, Error *err);

bool session_can_be_saved(const Runner *runner);
int session_check_saving(const Runner *runner, Error *err);

static inline int session_fail_as_gone(Error *err)
{
    return error_set(
        err, ERROR_BAD_REFERENCE,
        "there is no such session: it may have expired, been deleted or been lost, and "
        "its variables and files with it");
}

/* Since the Unix epoch, or 0 if it never was. */
uint64_t session_saved_ms(const Session *session);

uint64_t session_keep_ms(const Session *session);

/* When it would end or pause if nothing more happened. */
uint64_t session_end_ms(const Session *session);

json_t *session_to_json(const Session *session);

void session_free(Session *session);
