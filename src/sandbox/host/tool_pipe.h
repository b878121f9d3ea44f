/*
 * How a program calls its caller's tools. The shims in runtime/ are the other end.
 *
 * It writes a line to STAGE_TOOL_CALLS: a token, a space and the calls. Cloche puts the token and
 * the results in STAGE_TOOL_RESULTS, a line each, and writes a byte to STAGE_TOOL_SIGNAL. By its
 * token, a program knows the answer from one to a call that was broken off.
 */
#pragma once

#include "sandbox/host/sandbox.h"

typedef struct ToolPipe {
    const Sandbox *sandbox;
    int calls_fd;
    int signal_fd;
    Buffer line;
} ToolPipe;

#define TOOL_PIPE_CLOSED ((ToolPipe){ .calls_fd = -1, .signal_fd = -1 })

/* Also stages the tools' definitions. While it is closed, a call fails at once. */
int tool_pipe_open(ToolPipe *pipe, const Sandbox *sandbox, Bytes tools, Error *err);
void tool_pipe_close(ToolPipe *pipe);

/* Reads once. With a whole line, gives its calls, cut a little past MAX_TOOL_INPUT_BYTES. */
bool tool_pipe_read(ToolPipe *pipe, Bytes *ret_calls);

/* Follows each read that has given calls. */
int tool_pipe_answer(ToolPipe *pipe, Bytes results, Error *err);
