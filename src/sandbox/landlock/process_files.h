/*
 * A run's own processes in the host's /proc. A Landlock rule can only name the folder of one that
 * exists when the run is confined, so for the others Cloche opens a file and hands it over.
 */
#pragma once

/* None is a link, or shows more to Cloche than to the run. */
#define PROCESS_FILE_NAMES                                                                         \
    "cmdline", "comm", "environ", "io", "limits", "maps", "smaps", "smaps_rollup", "stat",         \
        "statm", "status"

/*
 * As the folder of an openat2(), whose path is then "" for /proc, "PID/NAME" or
 * "PID/task/TID/NAME". PID may be "self" or "thread-self".
 */
enum { PROCESS_FILES_FD = -0x10C4E };

/* The path is in an array of this size. */
enum { PROCESS_FILE_PATH_BYTES = 40 };

typedef struct StoppedCall StoppedCall;

/* Gives a descriptor or -errno. The thread that calls it has the run's id for files. */
int process_files_open(const StoppedCall *call);
