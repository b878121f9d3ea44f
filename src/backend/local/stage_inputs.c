#include "backend/local/stage_inputs.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "model/file_sink.h"
#include "sandbox/host/session_kernels.h"
#include "sandbox/layout.h"

/* A mount takes about as much of the kernel's memory as a copy of this. */
#define MIN_MOUNTED_BYTES KIB(16)
#define MAX_COPIED_BYTES MIB(32)
#define FILE_OVERHEAD_BYTES KIB(5) /* its last page, and its inode */

/*
 * A short request can name many stored files. So once a run's copies are large, small files are
 * mounted too. A session has a bound of its own, and its checks read its copies. Only of a
 * copy is it certain who opened it, so a run that tracks its inputs has copies while there is room.
 */
static bool is_worth_mounting(const ExecSpec *spec, const Input *input, uint64_t copied_bytes)
{
    uint64_t allowance = MIN(spec->limits.sandbox.memory_bytes / 2, MAX_COPIED_BYTES);
    bool is_short_of_room = !spec_is_step(spec) && copied_bytes + input->bytes > allowance;

    if (spec->tracks_inputs && !is_short_of_room)
        return false;
    return input_may_be_mounted(input,
                                is_short_of_room ? MIN_MOUNTED_BYTES : MIN_BOUND_INPUT_BYTES);
}

/* Of the further copies that init makes, in output/. */
static uint64_t editable_bytes(const ExecSpec *spec)
{
    uint64_t bytes = 0;

    for (size_t i = 0; spec->edits_inputs && i < spec->input_count; i++)
        bytes += spec->inputs[i].bytes + FILE_OVERHEAD_BYTES;
    return bytes;
}

uint64_t staging_plan(const ExecSpec *spec)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < spec->input_count; i++)
        if (!is_worth_mounting(spec, &spec->inputs[i], bytes))
            bytes += spec->inputs[i].bytes + FILE_OVERHEAD_BYTES;
    return bytes + MIN(editable_bytes(spec), spec->limits.sandbox.disk_bytes);
}

static uint64_t deadline_of(const Staging *staging)
{
    return clock_now_ms() + staging->spec->limits.sandbox.wall_ms;
}

static int fetch(const Staging *staging, const Input *input, int to_fd, uint64_t deadline_ms,
                 Error *err)
{
    if (proxy_fetch(staging->proxy, input->download.url, to_fd, staging->cancel,
                    clock_left_ms(deadline_ms), err) < 0)
        return error_wrap(err, "fetch the input %s", input->name);
    return 0;
}

int staging_prepare(const Staging *staging, Error *err)
{
    uint64_t deadline_ms = deadline_of(staging);
    uint64_t budget = staging->sandbox->session_limits.memory_bytes;

    /* The last step's code and stdin are there too. */
    if (staging->spec->input_count &&
        kernels_staged_bytes(staging->sandbox) > budget + MAX_REQUEST_BYTES)
        return error_set(err, ERROR_INPUT,
                         "add the inputs: the session holds too many replaced ones open");

    for (size_t i = 0; i < staging->spec->input_count; i++) {
        const Input *input = &staging->spec->inputs[i];
        AUTO_CLOSE int fd = -1;

        if (input_is_file(input) && (fd = input_open_or_explain(input, err)) < 0)
            return error_return(err);
        if (input->kind != INPUT_URL)
            continue;
        if ((fd = file_create(AT_FDCWD, input->download.copy_path, STORED_FILE_MODE)) < 0)
            return error_errno(err, "make a file for the input %s", input->name);
        if (fetch(staging, input, fd, deadline_ms, err) < 0) {
            unlink(input->download.copy_path);
            return error_return(err);
        }
    }
    return 0;
}

/* The descriptor was opened for writing only. */
static int keep_copy(int staged_fd, const Input *input, Error *err)
{
    AUTO_FREE char *again = alloc_printf("/proc/self/fd/%d", staged_fd);
    AUTO_CLOSE int from_fd = open(again, O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int to_fd =
        from_fd < 0 ? -1 : file_create(AT_FDCWD, input->download.copy_path, STORED_FILE_MODE);

    if (to_fd < 0 || file_copy_fd(from_fd, to_fd) < 0)
        return error_errno(err, "fetch the input %s: keep a copy", input->name);
    return 0;
}

static bool bind_input(const Staging *staging, const Input *input, const char *folder, int fd)
{
    AUTO_CLOSE int mount_fd = -1;

    return staging->sandbox->mode->has_mounts &&
           mount_helper_bind(staging->mount_helper, input->file.path, fd, &mount_fd,
                             &(Error){ 0 }) == 0 &&
           sandbox_bind_input(staging->sandbox, folder, input->name, input->alias, mount_fd,
                              &(Error){ 0 }) == 0;
}

/* Without mounts, a copy is on the disk. */
static int count_copy(const Staging *staging, const Input *input, uint64_t *copied_bytes,
                      Error *err)
{
    uint64_t counted_bytes = MAX(*copied_bytes, staging->planned_bytes);

    *copied_bytes += input->bytes + FILE_OVERHEAD_BYTES;
    if (staging->sandbox->mode->has_mounts && *copied_bytes > counted_bytes &&
        account_add_input(staging->account, *copied_bytes - counted_bytes, err) < 0)
        return error_wrap(err, "copy the input %s", input->name);
    return 0;
}

static int open_source(const Staging *staging, const Input *input, Error *err)
{
    if (input->kind != INPUT_SESSION_COPY)
        return input_open_or_explain(input, err);
    if (!staging->parent || !staging->parent->is_session)
        return error_set(err, ERROR_INPUT, "find the input %s, which no session holds",
                         input->name);

    AUTO_FREE char *path = alloc_printf(STAGE_INPUT "/%s", input->name);
    int fd = openat(staging->parent->fds[INIT_FD_STAGE], path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? error_errno(err, "read the input %s", input->name) : fd;
}

static int put_input(const Staging *staging, const Input *input, uint64_t deadline_ms,
                     uint64_t *copied_bytes, Error *err)
{
    const char *folder = input->as_output ? STAGE_OUTPUT : STAGE_INPUT;
    bool is_fetched_now =
        input->kind == INPUT_URL && !spec_is_step(staging->spec) && !staging->is_repeat;
    AUTO_CLOSE int from_fd = -1;
    AUTO_CLOSE int to_fd = -1;

    if ((!is_fetched_now && input->kind != INPUT_INLINE &&
         (from_fd = open_source(staging, input, err)) < 0) ||
        sandbox_create_input(staging->sandbox, folder, input->name, input->alias, &to_fd, err) < 0)
        return error_return(err);

    if (is_fetched_now && fetch(staging, input, to_fd, deadline_ms, err) < 0)
        return error_return(err);
    if (is_fetched_now)
        return input->download.copy_path ? keep_copy(to_fd, input, err) : 0;
    if (is_worth_mounting(staging->spec, input, *copied_bytes) &&
        bind_input(staging, input, folder, from_fd))
        return 0;
    if (count_copy(staging, input, copied_bytes, err) < 0)
        return error_return(err);
    if ((from_fd >= 0 ? file_copy_fd(from_fd, to_fd)
                      : file_write_fd(to_fd, input->memory.content)) < 0)
        return error_errno(err, "stage the input %s", input->name);
    return 0;
}

int staging_put_inputs(const Staging *staging, Error *err)
{
    uint64_t deadline_ms = deadline_of(staging);
    uint64_t disk_bytes = staging->spec->limits.sandbox.disk_bytes;
    uint64_t copied_bytes = 0;

    if (editable_bytes(staging->spec) > disk_bytes)
        return error_set(err, ERROR_INPUT,
                         "copy the inputs to " SANDBOX_DATA ": they are over disk_bytes, %s",
                         quantity_format(disk_bytes, UNIT_BYTES).text);
    for (size_t i = 0; i < staging->spec->input_count; i++)
        if (put_input(staging, &staging->spec->inputs[i], deadline_ms, &copied_bytes, err) < 0)
            return error_return(err);
    return 0;
}
