/*
 * What a back end is to execute: a request as admission has settled it, or one of its checks.
 *
 * It owns all that it holds but Bytes: the code, stdin and inline inputs can be large, and stay
 * with whoever made it.
 */
#pragma once

#include "model/defined_language.h"
#include "model/request.h"

typedef enum ExecKind {
    EXEC_RUN,
    EXEC_STEP,      /* or, with a `step` of 0, the settings of a whole session */
    EXEC_TABLE_JOB, /* its code is a job for the table helper */
} ExecKind;

/* What the operator allows a run's proxy. */
typedef struct EgressLimits {
    StrList hosts;
    uint64_t bytes;
    bool has_any_public_host; /* as only an installer of packages does */
} EgressLimits;

typedef struct ExecSpec ExecSpec;

struct ExecSpec {
    ExecKind kind;
    char tenant[MAX_TENANT_BYTES + 1];
    Language language;
    DefinedLanguage defined; /* for LANGUAGE_DEFINED. Until admission, only its name. */
    Layout layout;
    Bytes code;
    Bytes stdin_bytes;
    StrList args;
    StrList env;
    Input *inputs; /* sorted */
    size_t input_count;
    Limits limits;
    char *environment; /* NULL for the default one, until it has been reserved */
    char *working_dir;
    uint64_t compile_ms; /* of its wall_ms, or 0. A compiled program gets the rest, as CPU time. */
    StrList packages;
    StrList package_lock;
    StrList allowed_packages;
    bool accepts_source;
    StrList allowed_modules;
    StrList allowed_hosts;
    StrList endpoints; /* by name: a worker has sections of its own */
    EgressLimits network;
    Bytes tools; /* see ToolSet */
    bool has_global_tools;
    bool excludes_runqueue_wait;
    bool has_large_stack;
    bool tracks_inputs;
    bool edits_inputs;
    uint64_t scratch_bytes; /* of a real disk, which a table job may fill */

    /* Only a step has these. */
    uint64_t step;
    SandboxLimits session_limits;
    StrList session_packages; /* for which a step may have asked in another version since */
    StepScope scope;

    /* No worker is told these. */
    const ExecSpec *session; /* of a step; its inputs are all that have been staged there */
    StrList former_env;      /* of a session: replaced values, which a variable may still hold */
    Id previous_run_id;
    char *user;
    bool has_neighbours; /* there are other tenants, for whom it has to leave room */
    bool is_checked;
    bool stream;
};

/* As the request has it, but with the inputs sorted and the code unwrapped. */
ExecSpec spec_from_request(const RunRequest *request);
void spec_free(ExecSpec *spec);

/* Refuses, with ERROR_INVALID, what no sandbox could be given. */
int spec_check(const ExecSpec *spec, Error *err);

const char *spec_language_name(const ExecSpec *spec);

bool spec_is_step(const ExecSpec *spec);
bool spec_has_urls(const ExecSpec *spec);

/* Whether its code can reach anything outside. */
bool spec_has_network(const ExecSpec *spec);

/* A guess from the code: whether it uses matplotlib, by whatever way. */
bool spec_may_draw(const ExecSpec *spec);

/* Another: whether it calls pip or npm. */
bool spec_may_install(const ExecSpec *spec);

/* Whether it has packages beside its environment's, or may come to have some. */
bool spec_may_add_packages(const ExecSpec *spec);

/* Another guess: whether it expects its inputs in /mnt/data, as a hosted interpreter has them. */
bool spec_looks_in_data(const ExecSpec *spec);

/* Of `env` and `former_env`, which the service holds for as long as a session lasts. */
uint64_t spec_variable_bytes(const ExecSpec *spec);

/* The one that lists every input in its sandbox: its session's, or else itself. */
const ExecSpec *spec_of_sandbox(const ExecSpec *spec);

/* The one of those inputs whose path ends in the same file name as `path`, or NULL. */
const Input *spec_find_same_basename(const ExecSpec *spec, const char *path);
