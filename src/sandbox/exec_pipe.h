/*
 * A program's arguments and environment. They cross an "exec pipe", a stream that the waiting
 * process reads to its end. A last byte releases it: the end alone comes too if its writers die.
 *
 * For a run, Cloche sets the cgroups' limits and writes the command. Init sets the other limits,
 * makes the mounts and writes that byte, since for Cloche to wait for init's answer would take as
 * long as a short program does.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/quantity.h"
#include "base/strlist.h"

#define MAX_COMMAND_BYTES MIB(4)

/* A command begins with a digit, and ends with a NUL. The exec pipe also carries these. */
enum {
    EXEC_PIPE_RELEASE = '.',
    EXEC_PIPE_WAITING = '!',     /* from a warm interpreter: it has nothing left to do */
    EXEC_PIPE_PREWARM = 'R',     /* to a zygote's fork */
    EXEC_PIPE_SERVE_STEPS = 'S', /* likewise, in place of a command: be a session's kernel */
};

typedef struct Command {
    StrList argv;
    StrList env;

    /* These are only for command_exec(). */
    char *folder;           /* to start in, or NULL */
    uint64_t scratch_bytes; /* unless 0, it has scratch_fd, and no file of its can grow past this */
    int scratch_fd;
    uint64_t stack_bytes; /* or 0, to keep the limit that Cloche has */
} Command;

void command_pack(const Command *command, Buffer *wire);

/* The program goes on waiting until command_release(). */
int command_write(const Command *command, int exec_pipe_fd, Error *err);

/* A program that has died already is left for its exit status to tell. */
int command_release(int exec_pipe_fd, Error *err);

/* Reads the rest of a command, and waits for its release. */
int command_read(int exec_pipe_fd, Buffer *wire, Error *err);

/* Writes it and releases the program. Closes *exec_pipe_fd, whatever happens. */
int command_send(const Command *command, int *exec_pipe_fd, Error *err);

/* Reads a command and becomes it. Returns only on failure: ERROR_INPUT if it is for the folder. */
int command_exec(int exec_pipe_fd, Error *err);

/* The same for one that has been read. */
int command_become(Bytes wire, int scratch_fd, Error *err);

void command_free(Command *command);
