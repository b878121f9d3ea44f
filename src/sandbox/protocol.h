/*
 * All that Cloche and its helpers say to each other, over SOCK_SEQPACKET pairs. A message is a
 * type, a body whose size the type fixes, and descriptors. A run's code never holds such a socket.
 *
 *   Helper         Cloche sends                        It answers
 *   launcher       BUILD, KILL                         READY
 *   mount helper   MOUNT_REQUEST                       MOUNT
 *   init           INIT_SPEC, BIND_INPUT, START, KILL  INIT_READY, STARTED, MEMORY, ENDED
 *                  WAITING
 *    in a session  SESSION, SPAWN, ADOPT, COMMIT,      READY, COMMITTED
 *                  END_PROCESSES
 *   zygote         FORK                                LOADED
 *   program        CONFINE                             CONFINED
 *   proxy          PROXY_SETTINGS, BEGIN, FETCH,       READY, CONNECTION_LOG, CONNECTION
 *                  LISTEN, CLIENT, REFUSED, KILL
 *
 * FAILED can take the place of any answer.
 */
#pragma once

#include "base/ipc.h"
#include "model/host_rule.h"
#include "model/limits.h"
#include "model/report.h"
#include "sandbox/isolation.h"
#include "sandbox/name_filter.h"

typedef enum MessageType {
    MESSAGE_FAILED,
    MESSAGE_READY,
    MESSAGE_BUILD, /* whether it is for a zygote, with the socket for the new init */
    MESSAGE_INIT_SPEC,
    MESSAGE_INIT_READY,
    MESSAGE_FORK,
    MESSAGE_CONFINE,
    MESSAGE_CONFINED,
    MESSAGE_START,
    MESSAGE_STARTED, /* when init began to time the run, in microseconds of CLOCK_MONOTONIC */
    MESSAGE_KILL,
    MESSAGE_WAITING,
    MESSAGE_ENDED,          /* an ExitInfo, once all but init is dead or frozen */
    MESSAGE_PROXY_SETTINGS, /* with a file in memory: see egress/proxy_settings.h */
    MESSAGE_BEGIN, /* a run or a step, with the certificates to trust if they are not the system's
                    */
    MESSAGE_FETCH,
    MESSAGE_LISTEN,
    MESSAGE_CLIENT,  /* with a connection from a VM, for which the proxy has no listener */
    MESSAGE_REFUSED, /* the HostRule for which a plain socket was refused, for the log */
    MESSAGE_CONNECTION_LOG,
    MESSAGE_CONNECTION,
    MESSAGE_MOUNT,
    MESSAGE_BIND_INPUT,
    MESSAGE_LOADED,
    MESSAGE_MOUNT_REQUEST,
    MESSAGE_SESSION,
    MESSAGE_SPAWN,  /* with the socket for a new program */
    MESSAGE_ADOPT,  /* only that of the daemon is answered, once it is frozen */
    MESSAGE_COMMIT, /* whether the step is to be undone */
    MESSAGE_COMMITTED,
    MESSAGE_END_PROCESSES, /* the daemon's; and whether the daemon too, if it has none */
    MESSAGE_MEMORY,        /* the bytes that a run has now, if the watchdog is counting them */
    MESSAGE_TYPE_COUNT,
} MessageType;

/*
 * The system-call filter reports sendmsg() to a listener, but that listener is itself handed over
 * with sendmsg(). The filter lets through a call with this in its unused fourth argument. A program
 * that does the same gains nothing but silence: it has no socket that could reach anything.
 */
#define MESSAGE_UNWATCHED UINT64_C(0x636c6f6368652121)

typedef struct DiskSize {
    uint64_t bytes;
    uint64_t inodes;
} DiskSize;

/* With the program's socket if init is to fork it, or the exec pipe if it is for a zygote. */
typedef struct InitSpec {
    char script[16];
    DiskSize disk;
    bool for_zygote;
    RuntimeDir runtime_dir;
} InitSpec;

/* With INIT_READY, whose body is a Slot. */
typedef enum InitFd {
    INIT_FD_PIDFD, /* a pidfd */
    INIT_FD_PROC,  /* its /proc */
    INIT_FD_STAGE,
    INIT_FD_WORKSPACE,
    INIT_FD_DISPLAYS,
    INIT_FD_FAULT,
    INIT_FD_IMPORTS,
    INIT_FD_STDIN, /* Cloche's ends of the three pipes */
    INIT_FD_STDOUT,
    INIT_FD_STDERR,
    INIT_FD_PROGRAM_STDIN, /* and the program's */
    INIT_FD_PROGRAM_STDOUT,
    INIT_FD_PROGRAM_STDERR,
    INIT_FD_DNS_STUB, /* only with a network namespace: see host/dns_clients.h */
    INIT_FD_COUNT,
} InitFd;

/* The kinds of name that a zygote's imports have consulted. runtime/zygote/import_watch.py too. */
enum {
    CONSULTED_VARIABLE = '$', /* or a first word with its "_", for all that begin so; "" is all */
    CONSULTED_FILE = '/',     /* the last part of a path in a writable folder */
    CONSULTED_MODULE = '.',   /* a top-level one, found or not */
};

/* A zygote's memory, the part of it that a fork would have to copy, and what it depends on. */
typedef struct Footprint {
    uint64_t resident_bytes;
    uint64_t writable_bytes;
    NameFilter consulted;
} Footprint;

/* With a RuntimeDir. */
typedef enum ForkFd {
    FORK_INIT, /* a pidfd; or the socket for the init, if the zygote is to start that */
    FORK_PROGRAM,
    FORK_FD_COUNT,
} ForkFd;

enum { MAX_CGROUP_FDS = 4 };

typedef enum ConfineFd {
    CONFINE_STDIN,
    CONFINE_STDOUT,
    CONFINE_STDERR,
    CONFINE_EXEC_PIPE,        /* a stream that brings the Command */
    CONFINE_SECOND_EXEC_PIPE, /* optional: stays open, for an interpreter that starts early */
    CONFINE_CGROUPS,          /* optional: the files that join cgroups */
    CONFINE_FD_COUNT = CONFINE_CGROUPS + MAX_CGROUP_FDS,
} ConfineFd;

typedef struct ConfineRequest {
    bool strict; /* refuse kinds of memory that only a cgroup could count */
    Slot slot;
    RuntimeDir runtime_dir;
} ConfineRequest;

/* With the seccomp listener. */
typedef struct Confined {
    int pid; /* inside the sandbox */
    int landlock_abi;
    bool waits_killably; /* only SIGKILL gets it out of a call that Cloche is looking at */
} Confined;

typedef struct MountRequest {
    char path[1016];
} MountRequest;

/* With a mount of one file, which is to cover these empty ones in the stage. */
typedef struct InputMount {
    char path[508];
    char alias[508]; /* or "" */
} InputMount;

/* See sandbox/kernel_protocol.h. */
typedef enum KernelId {
    KERNEL_ID_PYTHON,
    KERNEL_ID_NODE,
    KERNEL_ID_SHELL,
    KERNEL_ID_DAEMON, /* whose turn is the time between steps, which lasts until a KILL */
    KERNEL_ID_COUNT,
} KernelId;

/* In this request and the next, a limit of 0 is left to a cgroup. */
typedef struct SessionRequest {
    uint64_t memory_bytes;
    uint64_t processes;
    uint64_t file_bytes;
} SessionRequest;

/* With the exec pipe at which a new program waits, for init to release it. */
typedef struct StartRequest {
    int pid;
    KernelId kernel; /* in a session, in place of that */
    bool flat;
    bool shows_data;    /* the inputs are in output/ too, for code that looks in SANDBOX_DATA */
    bool copies_inputs; /* in place of that, as files of the program's own */
    bool with_proxy;    /* STARTED then brings a socket that listens inside */
    bool keep_others_frozen;     /* between steps: only the daemon is released */
    bool excludes_runqueue_wait; /* its clock stands while it waits for a core, up to MAX_STRETCH */
    bool freezes_while_waiting;  /* only a run does */
    DiskSize disk;
    uint64_t wall_ms;
    uint64_t cpu_ms;
    uint64_t memory_bytes;
    uint64_t processes;
    uint64_t file_bytes; /* of any one file, where no file system limits the run to `disk` */
} StartRequest;

/* The program's clock stands while it waits for its caller's tools. */
typedef enum Waiting {
    WAITING_BEGINS,
    WAITING_ENDS,
    WAITING_WAS_VOID, /* it ends, and counts after all: the caller was not asked */
} Waiting;

/* With init's end of the kernel's exec pipe. */
typedef struct Adoption {
    KernelId kernel;
    int pid;
} Adoption;

typedef struct StepCommit {
    SessionState session_state;
    bool has_kernel[KERNEL_ID_COUNT];
    uint64_t memory_bytes; /* of what is left, unless a cgroup counts that */
} StepCommit;

typedef struct ConnectionLog {
    uint64_t count;      /* of the CONNECTIONs that follow */
    uint64_t open_count; /* of the connections that could go on in a next step */
} ConnectionLog;

/* What the proxy reads first from a plain socket, as if it were a CONNECT that wants no answer. */
#define PLAIN_SOCKET_METHOD "SOCKET"

typedef enum FetchFd {
    FETCH_SOCKET, /* holds the URL, and takes READY or FAILED */
    FETCH_FILE,
    FETCH_FD_COUNT,
} FetchFd;

/* `fds` has as many entries as the type has places; an optional one may be -1. */
int message_send(int socket_fd, MessageType type, const void *body, const int *fds, Error *err);

/* Passes `failure` on and returns a helper's exit code. */
int message_send_failure(int socket_fd, const Error *failure);

/* The same for a failed system call, and exits. It is safe after vfork(). */
_Noreturn void message_exit_with_errno(int socket_fd, const char *what);

/* Anything but a well-formed `type` fails: FAILED as it says, and a hang-up with ERROR_HUNG_UP. */
int message_receive(int socket_fd, MessageType type, void *ret_body, int *ret_fds, Error *err);

/* The type of the message that is waiting, or FAILED if none is. It stays where it is. */
MessageType message_peek(int socket_fd);

/* Returns whether a whole `type` is waiting, and copies its body. It stays where it is. */
bool message_peek_body(int socket_fd, MessageType type, void *ret_body);

void message_close_fds(int *fds, size_t count);
