/* The arguments and the environment with which each language's interpreter is started. */
#pragma once

#include "backend/local/toolchain.h"
#include "sandbox/exec_pipe.h"
#include "sandbox/host/sandbox.h"

typedef struct Programs {
    const RunConfig *config;
    const Toolchain *toolchain;
    Limits usual_limits;
    const RuntimeDir *runtime_dir; /* its launcher's */
    const StrList *pass_env;
} Programs;

/* How many threads a numerical library should start, which count toward the process limit. */
uint64_t program_threads(const Programs *programs, const Limits *limits);

/* A warm interpreter has the fixed environment already, but for the paths of a slot. */
Command program_for_run(const Programs *programs, const ExecSpec *request, const Sandbox *sandbox);

/* In a session, one starts the resident that has a step's language, and one is the step's own. */
Resident program_resident(Language language);
Command program_for_resident(const Programs *programs, const ExecSpec *step,
                             const Sandbox *sandbox);
Command program_for_step(const Programs *programs, const ExecSpec *step, const Sandbox *sandbox);

/* `libraries` are separated by spaces. A `stack_bytes` of 0 is the usual limit. */
Command program_for_zygote(const Programs *programs, Language language, const char *libraries,
                           bool is_bare, uint64_t stack_bytes);

/* A `memory_bytes` of 0 is the usual limit. */
Command program_for_waiting_node(const Programs *programs, Language language,
                                 uint64_t memory_bytes);
