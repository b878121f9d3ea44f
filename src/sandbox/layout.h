/*
 * What a program finds inside a sandbox, and where. The shims in runtime/ know these too. In a mode
 * without mounts, a SlotRoot comes before each: see sandbox/isolation.h.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define SANDBOX_ID 1000 /* the program's user and group, as it sees them */
#define NOBODY_ID 65534 /* and on the host, if Cloche is root */
#define SANDBOX_HOSTNAME "cloche"
#define SANDBOX_DNS_ADDRESS "127.0.0.53"
#define SANDBOX_SCRATCH_FD 3 /* only the table helper has it */

#define SANDBOX_WORKSPACE "/workspace"
#define SANDBOX_INPUT SANDBOX_WORKSPACE "/input"
#define SANDBOX_OUTPUT SANDBOX_WORKSPACE "/output"
#define SANDBOX_HOME "/home/sandbox"
#define SANDBOX_SESSION_HOME "/home/user" /* the same folder, in a session */
#define SANDBOX_MOUNTS "/mnt"
#define SANDBOX_DATA SANDBOX_MOUNTS "/data"  /* leads to output/, unless it is a mount */
#define SANDBOX_NODE_MODULES "/node_modules" /* where Node's search from the script ends */

/* The folders that share the disk limit, in an order that init relies on. */
#define SANDBOX_WRITABLE SANDBOX_WORKSPACE, SANDBOX_DISPLAYS, SANDBOX_HOME, "/dev/shm", "/tmp"

/* The folders that a program without namespaces is redirected from, to those in its slot. */
#define SANDBOX_REDIRECTED                                                                         \
    SANDBOX_WORKSPACE, SANDBOX_HOME, SANDBOX_SESSION_HOME, SANDBOX_MOUNTS, "/dev/shm", "/etc",     \
        "/tmp", "/var/tmp", SANDBOX_STAGE, SANDBOX_NODE_MODULES

#define SANDBOX_RUNTIME "/.cloche"
#define SANDBOX_DISPLAYS SANDBOX_RUNTIME "/displays" /* a file for each thing shown */

/* The runtime files, the same for all runs: in SANDBOX_RUNTIME, or a RuntimeDir's `files`. */
#define RUNTIME_BIN "/bin"
#define RUNTIME_INIT "/init"
#define RUNTIME_DAEMON "/daemon"
#define RUNTIME_TABLE_HELPER "/table"
#define RUNTIME_FILTER "/filter.bpf"
#define RUNTIME_STRICT_FILTER "/strict-filter.bpf"
#define RUNTIME_RESTART "/cloche-restart.so" /* runtime/etc/ld.so.preload names it */
#define RUNTIME_ACCESS_LOG "/cloche-access-log.so"
#define RUNTIME_FONT_CACHE "/fonts"
#define RUNTIME_PYTHON_SHIMS "/python"
#define RUNTIME_ZYGOTE_SHIMS "/zygote"
#define RUNTIME_PACKAGE_SETS "/packages" /* which can't be listed: see package_store.h */

/* The stage: what Cloche writes for one run, which the program sees read-only. */
#define SANDBOX_STAGE SANDBOX_RUNTIME "/stage"
#define STAGE_SCRIPT "script"
#define STAGE_INPUT "input"
#define STAGE_OUTPUT "output" /* another run's artifacts, for its checks */
#define STAGE_ALIAS "alias"   /* other names of inputs, for the flat layout alone */
#define STAGE_FAULT "fault"   /* a FIFO for the shims' account of an uncaught exception */
#define STAGE_IMPORTS                                                                              \
    "imports" /* a FIFO for the names of what a zygote's fork has had to import                    \
               */
#define STAGE_INSTALLS "installs"   /* a FIFO for requests to add packages */
#define STAGE_INSTALLED "installed" /* the answer to the last */
#define STAGE_PACKAGES "packages"   /* a link to the set that has been added */
#define STAGE_COMMAND "command"     /* a step's arguments and variables */
#define STAGE_STDIN "stdin"         /* and its stdin */
#define STAGE_TOOLS "tools"         /* the caller's; for these four, see host/tool_pipe.h */
#define STAGE_TOOL_CALLS "tool-calls"
#define STAGE_TOOL_RESULTS "tool-results"
#define STAGE_TOOL_SIGNAL "tool-signal"

/* The FIFOs that every stage has, and that a program may write to. */
#define STAGE_FIFOS STAGE_FAULT, STAGE_IMPORTS, STAGE_INSTALLS, STAGE_TOOL_CALLS

/* Empty files that only serve as mount points carry this mode, so that they are not collected. */
#define PLACEHOLDER_MODE S_ISVTX

static inline bool layout_is_placeholder(const struct stat *st)
{
    return st->st_mode == (S_IFREG | PLACEHOLDER_MODE) && st->st_size == 0;
}

/* No process can have this id. A shim signals it when it is done: see host/fast_exit.h. */
enum { FAST_EXIT_PID = 0x7FC10C4E };

/* In place of a status: see runtime/zygote/import_watch.py. The call returns if it is refused. */
enum { ASK_FOR_COLDER_START = 256 };
