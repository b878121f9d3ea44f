/*
 * One sandbox, used once: build it, stage files, execute, read its working directory, free it.
 * A session's repeats the middle three: see sandbox/host/session_kernels.h.
 * Building takes no part of a request, so it can be done ahead.
 */
#pragma once

#include "model/limits.h"
#include "sandbox/cgroup/cgroup.h"
#include "sandbox/exec_pipe.h"
#include "sandbox/host/launcher_client.h"
#include "sandbox/host/seccomp_notify.h"

/* With neither a zygote nor an early command, the program is executed when its run comes. */
typedef struct SandboxSpec {
    const char *script;
    const SandboxLimits *limits; /* the likely ones; a run may have others */
    int zygote_fd;               /* forks the program, unless it is -1 */
    const Command *early;        /* an interpreter to start at once, whose shim waits for the run */
} SandboxSpec;

typedef enum Readiness {
    READINESS_PLAIN,
    READINESS_PREWARMING,
    READINESS_PREWARMED,
} Readiness;

typedef struct Sandbox {
    int init_socket_fd;
    int program_socket_fd;
    int exec_pipe_fd;
    int listener_fd;
    int fds[INIT_FD_COUNT];
    Cgroup cgroup;
    const IsolationMode *mode;
    RuntimeDir runtime_dir;
    uid_t run_uid; /* for these two, see Slot */
    SlotRoot slot_root;
    Confined program;
    bool warm;
    NameFilter consulted; /* by its zygote's imports */
    Readiness readiness;
    uint64_t plain_bytes; /* its memory before pre-warming */
    uint64_t staged_entries;
    bool has_new_inputs;    /* since its last step */
    StrList resolved_names; /* see DnsStub; a session keeps their addresses */
    EmulatedNetwork network;
    bool is_session;
    SandboxLimits session_limits;
    uint64_t headroom_bytes;         /* of the cgroup's precharged ones */
    int kernel_fds[KERNEL_ID_COUNT]; /* the listener of each that is there */
    int pinned_fds[KERNEL_ID_COUNT]; /* see sandbox_receive_program() */
} Sandbox;

/* Returns when the program is confined and waiting. */
int sandbox_new(Launcher *launcher, const SandboxSpec *spec, Sandbox **ret_sandbox, Error *err);

/* Builds one and frees it. A launcher that can't do that with the default limits has failed. */
int sandbox_probe(Launcher *launcher, const SandboxLimits *limits, Error *err);

/* The request that confines a program of this sandbox. */
ConfineRequest sandbox_confine_request(const Sandbox *sandbox);

/* Takes its answer. A run's only program has the place of a session's first kernel. */
int sandbox_receive_program(Sandbox *sandbox, int socket_fd, KernelId place, Error *err);

CallOrigin sandbox_as_origin(Sandbox *sandbox);

/* A warm interpreter writes one byte to its exec pipe when it has nothing left to do but wait. */
int sandbox_await_interpreter(Sandbox *sandbox, Error *err);

/* Sets `consulted`, for a program that this zygote forks. */
int sandbox_note_consulted(Sandbox *sandbox, int zygote_fd, Error *err);

/* Kills whatever is left. Only in a mode that has_mounts can its files still be read. */
void sandbox_kill(Sandbox *sandbox);

/* Does that too, and waits until all is gone. */
void sandbox_free(Sandbox *sandbox);

/* Whether a sandbox that has been waiting is still whole. */
bool sandbox_is_alive(const Sandbox *sandbox);

/*
 * Has a zygote's fork do ahead what would slow its run: see zygote/prefault.h. That may take up to
 * `bytes`, which do not count toward the run's memory. It can't have a run until it has ended.
 */
int sandbox_begin_prewarm(Sandbox *sandbox, uint64_t bytes);

/* -ERROR_BUSY until its exec pipe is readable. After any other failure, it is of no use. */
int sandbox_end_prewarm(Sandbox *sandbox);

/* Writes a file at the top of the stage. One that is there stays the same file. */
int sandbox_put_file(const Sandbox *sandbox, const char *name, Bytes content, Error *err);

/* The same for a FIFO, which the program can only read. */
int sandbox_put_fifo(const Sandbox *sandbox, const char *name, Error *err);

/* The same for a link, which takes the place of any that is there at one stroke. */
int sandbox_put_link(const Sandbox *sandbox, const char *name, const char *target, Error *err);

/* Makes an empty file in STAGE_INPUT or STAGE_OUTPUT, open for writing. The names are valid. */
int sandbox_create_input(Sandbox *sandbox, const char *folder, const char *name, const char *alias,
                         int *ret_fd, Error *err);

/* Covers such a file with a mount from bind_input.h. ERROR_TOO_LARGE changes nothing. */
int sandbox_bind_input(Sandbox *sandbox, const char *folder, const char *name, const char *alias,
                       int mount_fd, Error *err);

/* How big a tmpfs must be for `limits`, given what was staged. */
DiskSize sandbox_disk_size(const Sandbox *sandbox, const SandboxLimits *limits);
