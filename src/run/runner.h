/*
 * The one path that every run takes, whichever front end it came through:
 *
 *   admit -> record -> wait -> stage -> check -> execute -> collect -> classify -> check -> record
 */
#pragma once

#include "run/config.h"
#include "run/request.h"
#include "run/sessions.h"
#include "run/tables.h"
#include "store/quota.h"

typedef struct Runner Runner;
typedef struct Run Run;

int runner_new(RunConfig *config, Runner **ret_runner, Error *err);

/* The store is not connected yet. For as long as it lasts, the back end may bound the queue's
 * posts. */
typedef int (*BackendMaker)(const RunConfig *config, Store *store, Queue *queue,
                            Backend **ret_backend, Error *err);

/* The same with another back end than this machine's sandboxes. */
int runner_new_with(const RunConfig *config, BackendMaker make_backend, Runner **ret_runner,
                    Error *err);

/* No run may be under way. */
void runner_free(Runner *runner);

Store *runner_store(const Runner *runner);
Sessions *runner_sessions(Runner *runner);

typedef struct RunnerLoad {
    QueueLoad queue;
    Stock stock;
    uint64_t sessions;
} RunnerLoad;

/* How many could call. A command that does not last has one. */
uint64_t runner_count_tenants(const Runner *runner);

RunnerLoad runner_load(Runner *runner);

/* One tenant's part of that. The stock is nobody's, and is left empty. */
RunnerLoad runner_load_of(Runner *runner, const char *tenant);

json_t *runner_describe_environments(Runner *runner, const char *tenant);

/* For a protocol that can't ask for hosts: those that the operator has chosen, if the tenant may.
 */
void runner_add_default_hosts(const Runner *runner, RunRequest *request);

/* Whether a run could start now. */
int runner_check(Runner *runner, Error *err);

/*
 * Checks the request, completes its limits, gives it a place in the queue and records it.
 * ERROR_INVALID is the request's fault, ERROR_FORBIDDEN a host that is not allowed,
 * ERROR_BAD_REFERENCE a file or a session that is not to be had, and ERROR_BUSY a full queue.
 * run_perform() must follow, and the request must last until then.
 */
int runner_admit(Runner *runner, RunRequest *request, Run **ret_run, Error *err);

/* Only the checks of runner_admit(). Also gives what the run's environment would hold. */
int runner_vet(Runner *runner, RunRequest *request, Inventory *ret_inventory, Error *err);

/* A look at tables, with no code run. The request has been vetted, and has no URL inputs. */
typedef struct Examination {
    const RunRequest *request;
    const StoredFiles *artifacts; /* or NULL */
    Purpose purpose;
    uint64_t sample_rows;
} Examination;

/* Waits its turn as a run does, and fails with ERROR_BUSY as that would, but leaves no record. */
int runner_examine(Runner *runner, const Examination *examination, const Cancel *cancel,
                   Findings *findings, Error *err);

/* Likewise has a sandbox opened for the request, to see what is in force, and gives it no code. */
int runner_try_sandbox(Runner *runner, RunRequest *request, const Cancel *cancel,
                       Isolation *ret_isolation, Error *err);

/* Cancels a run and waits until it is recorded. Returns false if it is not under way here. */
bool runner_cancel(Runner *runner, const char *tenant, const Id *id);
void runner_cancel_all(Runner *runner);

const Id *run_id(const Run *run);

/* Readable once runner_cancel() has been called for it. */
int run_cancel_fd(const Run *run);

/*
 * Sees the run through and frees it. There is always a result. Returns false if that is a
 * system_error from before any code ran, so that trying elsewhere is safe.
 *
 * Unless the attendant brings a request_fd of its own, runner_cancel() reaches the run.
 */
bool run_perform(Run *run, const Attendant *attendant, RunResult *result);

/* In place of run_perform(): records the run as cancelled, and frees it. */
void run_abandon(Run *run);
