/*
 * A run's own processes in the host's /proc. A Landlock rule can only name the folder of one that
 * exists when the run is confined, so for the others Cloche opens a file and hands it over.
 */
#pragma once

/* As the folder of an openat2(), whose path is then "PID/NAME", "self/NAME" or "" for /proc. */
enum { PROCESS_FILES_FD = -0x10C4E };

/* The path is in an array of this size. */
enum { PROCESS_FILE_PATH_BYTES = 32 };

typedef struct StoppedCall StoppedCall;

/* Gives a descriptor or -errno. The thread that calls it has the run's id for files. */
int process_files_open(const StoppedCall *call);
