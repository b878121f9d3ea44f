/*
 * One process that a caller has started in a session: its output, how it ended, and its record.
 * Whoever has a reference may read it, also after the session has gone.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "runner/runner_internal.h"
#include "session/output_log.h"

/* One who is to get all of the output from some offset on. While it lags, the process waits. */
typedef struct Follower {
    uint64_t offset;
    LIST_ENTRY(Follower) link;
} Follower;

typedef struct ProcessEnd {
    bool has_exited;
    int exit_code;
    int signal; /* or 0 */
    Outcome outcome;
    char *message;
    uint64_t ended_us;
} ProcessEnd;

typedef struct Process {
    _Atomic unsigned references;
    Id id; /* which is that of its record too */
    int pid;
    uint64_t number; /* among its session's, from 1 */
    char *command;
    bool has_terminal;
    json_t *attachment; /* another protocol's, or NULL. Only a copy may be handed on. */
    uint64_t started_unix_ms;
    uint64_t started_us;
    uint64_t timeout_ms;     /* or 0 */
    _Atomic bool was_killed; /* by a caller */

    RunRequest request; /* these three until it has been recorded */
    RunOwner owner;
    Run *run;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    OutputLog log;
    LIST_HEAD(, Follower) followers;
    ProcessEnd end; /* which never changes once it has exited */
} Process;

/* Takes the request over. */
Process *process_new(RunRequest *request);
Process *process_keep(Process *process);
void process_release(Process **reference);

void process_add_output(Process *process, Stream stream, Bytes bytes);

/* Drops its oldest output until about `bytes` are left, but none that a follower is yet to get. */
void process_trim(Process *process, uint64_t bytes);
uint64_t process_output_size(Process *process);

/* How far the slowest follower is behind, or -1 if there is none. */
int64_t process_lag(Process *process);

/* Records it, as run_conclude() does, and only then lets readers know. */
void process_conclude(Process *process, Report *report, const Isolation *isolation,
                      const Error *failure);

ProcessEnd process_end(Process *process);

/* Until it has output beyond `offset` or has exited. Returns false if the time runs out first. */
bool process_await(Process *process, uint64_t offset, uint64_t timeout_ms);

/* The offset to wait at for more text: past a last character that is cut short. */
uint64_t process_skip_unfinished(Process *process, uint64_t offset);

/* From its present end on. The follower must stay where it is. */
void process_follow(Process *process, Follower *follower);
void process_unfollow(Process *process, Follower *follower);

/* Appends the next part of one stream. Returns false if there is none now. */
bool process_read_on(Process *process, Follower *follower, Stream *ret_stream, Buffer *out);

uint64_t process_output_end(Process *process);

/*
 * Appends up to `max_bytes` from `offset` on, or from the oldest that it still has. It stops
 * before a character that more output may complete. Returns the offset of what it appended.
 */
uint64_t process_copy_output(Process *process, uint64_t offset, size_t max_bytes, Buffer *out);

json_t *process_to_json(Process *process);

/* The same with all of its output from `offset` on, as text. */
json_t *process_output_to_json(Process *process, uint64_t offset);
