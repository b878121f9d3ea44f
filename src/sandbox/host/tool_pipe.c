#include "sandbox/host/tool_pipe.h"

#include <fcntl.h>
#include <sys/param.h>

#include "model/tool_set.h"
#include "sandbox/layout.h"

enum {
    CHUNK_BYTES = 65536,
    MAX_TOKEN_BYTES = 64,
};

#define MAX_LINE_BYTES (MAX_TOOL_INPUT_BYTES + 2 * MAX_TOKEN_BYTES)

/* For writing too, so that it never hangs up. */
static int open_fifo(const Sandbox *sandbox, const char *name)
{
    return openat(sandbox->fds[INIT_FD_STAGE], name, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

int tool_pipe_open(ToolPipe *pipe, const Sandbox *sandbox, Bytes tools, Error *err)
{
    if (sandbox_put_file(sandbox, STAGE_TOOLS, tools, err) < 0 ||
        sandbox_put_file(sandbox, STAGE_TOOL_RESULTS, bytes_of(""), err) < 0 ||
        sandbox_put_fifo(sandbox, STAGE_TOOL_SIGNAL, err) < 0)
        return error_return(err);

    *pipe = (ToolPipe){ sandbox, open_fifo(sandbox, STAGE_TOOL_CALLS),
                        .signal_fd = open_fifo(sandbox, STAGE_TOOL_SIGNAL) };
    return pipe->calls_fd < 0 || pipe->signal_fd < 0 ? error_errno(err, "open the pipes for tools")
                                                     : 0;
}

/* A later step is not to find this one's results. */
void tool_pipe_close(ToolPipe *pipe)
{
    if (pipe->sandbox && pipe->sandbox->is_session)
        sandbox_put_file(pipe->sandbox, STAGE_TOOL_RESULTS, bytes_of(""), &(Error){ 0 });
    fd_close(&pipe->calls_fd);
    fd_close(&pipe->signal_fd);
    buffer_free(&pipe->line);
}

/* A line begins with a newline too, so whatever precedes the last was left by a writer that died.
 */
bool tool_pipe_read(ToolPipe *pipe, Bytes *ret_calls)
{
    char chunk[CHUNK_BYTES];
    ssize_t got = read(pipe->calls_fd, chunk, sizeof(chunk));
    bool is_whole = got > 0 && chunk[got - 1] == '\n';
    Bytes part = { chunk, (size_t)MAX(got, 0) - is_whole };

    while (bytes_seek(&part, "\n"))
        pipe->line.size = 0;
    buffer_append(&pipe->line, bytes_head(part, MAX_LINE_BYTES - pipe->line.size));
    *ret_calls = buffer_bytes(&pipe->line);
    bytes_split(ret_calls, ' ');
    return is_whole && pipe->line.size;
}

int tool_pipe_answer(ToolPipe *pipe, Bytes results, Error *err)
{
    AUTO(buffer_free) Buffer answer = { 0 };
    Bytes line = bytes_head(buffer_bytes(&pipe->line), MAX_TOKEN_BYTES);

    buffer_append(&answer, bytes_split(&line, ' '));
    buffer_append(&answer, bytes_of("\n"));
    buffer_append(&answer, results);
    buffer_append(&answer, bytes_of("\n"));
    buffer_free(&pipe->line);
    if (sandbox_put_file(pipe->sandbox, STAGE_TOOL_RESULTS, buffer_bytes(&answer), err) < 0)
        return error_return(err);
    (void)!write(pipe->signal_fd, "", 1); /* one that is full has signals enough */
    return 0;
}
