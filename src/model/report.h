/* What a back end tells of a run, wherever that ran, and the caller's end of it while it lasts. */
#pragma once

#include <stdint.h>

#include "base/bytes.h"
#include "base/cancel.h"
#include "base/strlist.h"
#include "model/connection_log.h"
#include "model/security_event.h"

typedef enum Stream {
    STREAM_STDOUT,
    STREAM_STDERR,
    STREAM_COUNT,
} Stream;

typedef enum ToolAnswer {
    TOOLS_CANCELLED, /* and so is the run */
    TOOLS_REFUSED,   /* no call reached the caller, so the time was the program's own */
    TOOLS_ANSWERED,
} ToolAnswer;

/*
 * Gets the calls of the caller's tools that a program has made together, and gives their results,
 * both as JSON. It may wait.
 */
typedef struct ToolHandler {
    ToolAnswer (*answer)(void *context, Bytes calls, Buffer *ret_results);
    void *context;
} ToolHandler;

/* The caller's end of a run, for as long as it lasts. */
typedef struct ExecIO {
    Cancel cancel;
    int stdin_fd; /* forwarded as it comes, after the run's own stdin; or -1 */

    /* Optional. Gets raw bytes as they are written. Returning false cancels the run. */
    bool (*on_output)(void *context, Stream stream, Bytes bytes);
    void *context;
    bool may_stall;    /* on_output may wait, and nothing else is served meanwhile */
    ToolHandler tools; /* if its spec has any */
} ExecIO;

/* The mode of a sandbox in a virtual machine, whatever the guest has made it with. */
#define ISOLATION_VM "vm"

typedef struct Isolation {
    const char *mode;
    const char *memory; /* "cgroup2", "cgroup1" or "watchdog" */
    int landlock_abi;
    bool warm;
    bool is_emulated;
} Isolation;

typedef enum ExitReason {
    EXITED_BY_ITSELF,
    KILLED_FOR_WALL_TIME,
    KILLED_FOR_CPU,
    KILLED_FOR_MEMORY,
    KILLED_FOR_DISK,
    KILLED_FOR_OUTPUT,
    KILLED_FOR_CANCEL,
    KILLED_FOR_HOST_MEMORY, /* it was within its own limit */
} ExitReason;

typedef struct ExitInfo {
    int wait_status;
    ExitReason cause; /* KILLED_FOR_CANCEL stands for any KILL */
    uint64_t wall_us;
    uint64_t cpu_us;
    uint64_t peak_memory_bytes;
    uint64_t peak_disk_bytes; /* the most that was seen, in samples some milliseconds apart */
    bool out_of_processes;
    bool out_of_disk;
} ExitInfo;

/* What has become of a session's variables. */
typedef enum SessionState {
    SESSION_KEPT,
    SESSION_ROLLED_BACK,
    SESSION_RESTARTED, /* an interpreter has ended, and another will start over the files */
    SESSION_REVERTED,  /* its sandbox has, and it goes on from where it was last saved */
    SESSION_LOST,
} SessionState;

enum { RUNTIME_DIR_PATH_BYTES = 80 };

typedef struct SlotRoot {
    char text[RUNTIME_DIR_PATH_BYTES];
} SlotRoot;

/* What happened. The streams and the fault are the program's own, and may lie. */
typedef struct Report {
    ExitInfo ending;
    SessionState session_state;
    bool variables_lost; /* since the last step began */
    SlotRoot slot_root;  /* the prefix of the paths that the program reports */
    bool disk_was_full;
    bool needs_colder_start; /* it was stopped for that, and none of its output was passed on */
    bool lost_warmth;        /* it was opened warm, but has run cold */
    bool was_piped_to;       /* something came from the ExecIO's stdin */
    bool has_called_tools;
    Buffer streams[STREAM_COUNT];
    Buffer fault;
    EventList events;
    ConnectionList connections;
    StrList added_packages; /* a lock: see packages.h */
    bool has_tracked_inputs;
    StrList unopened_inputs; /* their names, if it has */
} Report;

void report_free(Report *report);
