/*
 * The one path that every run takes, whichever front end it came through:
 *
 *   admit -> record -> wait -> stage -> check -> execute -> collect -> classify -> check -> record
 */
#pragma once

#include "check/table_client.h"
#include "config/config.h"
#include "engine/queue.h"
#include "store/files.h"
#include "store/quota.h"

typedef struct Runner Runner;
typedef struct Run Run;

typedef int (*BackendMaker)(const RunConfig *config, const BackendHost *host, Backend **ret_backend,
                            Error *err);

int runner_new(const RunConfig *config, BackendMaker make_backend, Runner **ret_runner, Error *err);

/* No run may be under way. */
void runner_free(Runner *runner);

Store *runner_store(const Runner *runner);

typedef struct RunnerLoad {
    QueueLoad queue;
    PoolStats pool_stats;
    uint64_t sessions; /* for whoever has them to fill in */
} RunnerLoad;

/* How many could call. A one-shot command has one. */
uint64_t runner_count_tenants(const Runner *runner);

RunnerLoad runner_load(Runner *runner);

/* One tenant's part of that. The pool is nobody's, and is left empty. */
RunnerLoad runner_load_of(Runner *runner, const char *tenant);

json_t *runner_describe_environments(Runner *runner, const char *tenant);

/* For a protocol that can't ask for hosts: the operator's defaults that the tenant may use. */
void runner_add_default_hosts(const Runner *runner, RunRequest *request);

/* Whether a run could start now. */
int runner_check(Runner *runner, Error *err);

/*
 * Checks a request that is no step, settles its spec, gives it a place in the queue and records it.
 * ERROR_INVALID is the request's fault, ERROR_FORBIDDEN a host that is not allowed,
 * ERROR_BAD_REFERENCE a file that is not to be had, and ERROR_BUSY a full queue. run_perform() must
 * follow, and the request must last until then.
 */
int runner_admit(Runner *runner, const RunRequest *request, Run **ret_run, Error *err);

/* Only the checks of runner_admit(). Also gives what its environment holds, unless that is NULL. */
int runner_validate(Runner *runner, const RunRequest *request, Inventory *ret_inventory,
                    Error *err);

/* A job for the table helper alone, with no code run. The request has no URL inputs. */
typedef struct TableQuery {
    const RunRequest *request;
    const Expect *expect;         /* in place of its own */
    const StoredFiles *artifacts; /* or NULL; in place of its inputs */
    Purpose purpose;
    Sample sample;
    const TableLook *look; /* for PURPOSE_LOOK, which has artifacts beside the inputs */
} TableQuery;

/* Waits its turn as a run does, and fails with ERROR_BUSY as that would, but leaves no record. */
int runner_query_tables(Runner *runner, const TableQuery *query, const Cancel *cancel,
                        TableReport *report, Error *err);

/* Likewise has a sandbox opened for the request, to see what is in force, and gives it no code. */
int runner_try_sandbox(Runner *runner, const RunRequest *request, const Cancel *cancel,
                       Isolation *ret_isolation, Error *err);

/* Cancels a run and waits until it is recorded. Returns false if it is not under way here. */
bool runner_cancel(Runner *runner, const char *tenant, const Id *id);
void runner_cancel_all(Runner *runner);

const Id *run_id(const Run *run);
const ExecSpec *run_spec(const Run *run);

/* Before run_perform(), for one whose request has tools. */
void run_provide_tools(Run *run, ToolProvider provider);

/* Readable once runner_cancel() has been called for it. */
int run_cancel_fd(const Run *run);

/*
 * Sees the run through and frees it. There is always a result. Returns false if that is a
 * system_error from before any code ran, so that trying elsewhere is safe.
 *
 * Unless the ExecIO brings a request_fd of its own, runner_cancel() reaches the run.
 */
bool run_perform(Run *run, const ExecIO *io, RunResult *result);

/* In place of run_perform(): records the run as cancelled, and frees it. */
void run_abandon(Run *run);
