/*
 * An isolation mode is a folder, with a table of operations for each program that builds a sandbox.
 * This is the list of the modes and the service's table; isolation_helpers.h and seccomp/rules.h
 * have the others. Nothing outside a mode's folder asks which is in force.
 */
#pragma once

#include <string.h>
#include <sys/socket.h>

#include "model/report.h"

/* In the order in which `auto` tries them. A mode's number is its place here. */
#define ISOLATION_MODES(X, ...)                                                                    \
    X(namespaces, __VA_ARGS__)                                                                     \
    X(landlock, __VA_ARGS__)

#define ISOLATION_NAME(mode, ...) #mode,
#define ISOLATION_NAMES ISOLATION_MODES(ISOLATION_NAME, )

enum {
    ISOLATION_DEFAULT = 0,
    ISOLATION_COUNT = sizeof((const char *[]){ ISOLATION_NAMES }) / sizeof(char *),
};

static inline const char *isolation_name(unsigned mode)
{
    return (const char *[]){ ISOLATION_NAMES }[mode];
}

/* ISOLATION_COUNT if no mode has that name. */
static inline unsigned isolation_find(const char *name)
{
    unsigned mode = 0;

    while (mode < ISOLATION_COUNT && strcmp(isolation_name(mode), name) != 0)
        mode++;
    return mode;
}

/* Defines isolation_TABLE(mode), which gives the MODE_TABLE that a mode's folder defines. */
#define ISOLATION_DECLARE(mode, Type, table) extern const Type mode##_##table;
#define ISOLATION_ADDRESS(mode, table) &mode##_##table,
#define ISOLATION_LOOKUP(Type, table)                                                              \
    ISOLATION_MODES(ISOLATION_DECLARE, Type, table)                                                \
    static inline const Type *isolation_##table(unsigned mode)                                     \
    {                                                                                              \
        return (const Type *[]){ ISOLATION_MODES(ISOLATION_ADDRESS, table) }[mode];                \
    }

/* The path of a socket within a slot must still fit in 108. */
enum { MAX_RUNTIME_DIR_BYTES = RUNTIME_DIR_PATH_BYTES - 32 };

/* The mode, and what it has on the host for all sandboxes. A mode may leave any of that empty. */
typedef struct RuntimeDir {
    unsigned mode;
    char folder[MAX_RUNTIME_DIR_BYTES + 1];
    char files[RUNTIME_DIR_PATH_BYTES]; /* where one launcher has put the runtime files */
    uid_t first_id;
    uint32_t slot_count;
} RuntimeDir;

/* What one sandbox has of that. */
typedef struct Slot {
    unsigned mode;
    uid_t id;      /* unless 0, a user that only this sandbox's processes and files have */
    SlotRoot path; /* comes before each of sandbox/layout.h; empty in a root of the sandbox's own */
} Slot;

/* The operator's settings that a mode may need, or refuse. */
typedef struct IsolationOptions {
    const char *run_folder; /* these two may be NULL */
    const char *run_ids;
    bool is_for_one_run;
} IsolationOptions;

enum { CALL_GOES_AHEAD = INT32_MIN }; /* in place of what an intercepted call is to return */

typedef struct StoppedCall StoppedCall;

typedef enum SocketKind {
    SOCKET_OTHER,
    SOCKET_DATAGRAM,
    SOCKET_TCP,
    SOCKET_TCP_IN_USE, /* it listens, or has begun to connect */
} SocketKind;

typedef struct IsolationMode {
    /* Init's death ends the sandbox, and it can adopt a program that a zygote has forked. */
    bool has_pid_namespace;

    /* A root of its own, where a run's files are in a sized tmpfs and others can be mounted. */
    bool has_mounts;

    const char *preload;  /* a library among the runtime files that programs need, or NULL */
    int max_ptrace_scope; /* Yama's, at which a program can still be read and traced */

    /*
     * Optional. Refuses a host or options with which the mode can't keep its promises, and fills in
     * the runtime directory. Without it, only building a sandbox shows whether the mode works.
     */
    int (*set_up)(const IsolationOptions *options, RuntimeDir *runtime_dir, Error *err);

    /* Optional. Sets `files` for a new launcher, if that is not to be SANDBOX_RUNTIME. */
    void (*name_files_folder)(RuntimeDir *runtime_dir);

    /* Optional. Returns 1 if the launcher's files are gone, and a new one can now make them. */
    int (*recover)(const RuntimeDir *runtime_dir, Error *err);

    /* Optional. Adds the likely hint to a failure to build a sandbox. */
    void (*explain)(Error *err, const char *launcher_path);

    /* Optional. The first folder on the way to a host's path that no run may enter, or NULL. */
    char *(*find_barrier)(const char *path);

    /* For the calls that the filter intercepts: see sandbox/host/seccomp_notify.h. */
    bool (*read_memory)(pid_t thread, uint64_t from, void *to, size_t size);
    SocketKind (*socket_kind)(const StoppedCall *call);

    /* These two give what the call is to return. The second has the proxy read `head` first. */
    int (*answer)(const StoppedCall *call);
    int (*connect_to_proxy)(const StoppedCall *call, Bytes head);

    /* For the operator. describe() gives a new string. */
    const char *topic;
    char *(*describe)(const RuntimeDir *runtime_dir);
    const char *if_it_works;
    const char *how_to_choose;
    const char *if_refused; /* or NULL */
} IsolationMode;

ISOLATION_LOOKUP(IsolationMode, mode)
