#include "run/staging.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "run/inputs.h"
#include "sandbox/layout.h"
#include "sandbox/residents.h"

/* A mount takes about as much of the kernel's memory as a copy of this. */
#define MIN_MOUNTED_BYTES KIB(16)
#define MAX_COPIED_BYTES MIB(32)
#define FILE_OVERHEAD_BYTES KIB(5) /* its last page, and its inode */

/*
 * A short request can name many stored files. So once a run's copies are large, small files are
 * mounted too. A session has a bound of its own, and its checks read its copies.
 */
static bool is_worth_mounting(const RunRequest *request, const Input *input, uint64_t copied_bytes)
{
    uint64_t allowance = MIN(request->limits.sandbox.memory_bytes / 2, MAX_COPIED_BYTES);

    if (input->content.size || input->url || input->copied_bytes)
        return false;
    return input->bytes >= MIN_LENT_BYTES ||
           (!request_is_step(request) && input->bytes >= MIN_MOUNTED_BYTES &&
            copied_bytes + input->bytes > allowance);
}

uint64_t staging_plan(const RunRequest *request)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < request->input_count; i++)
        if (!is_worth_mounting(request, &request->inputs[i], bytes))
            bytes += request->inputs[i].bytes + FILE_OVERHEAD_BYTES;
    return bytes;
}

static uint64_t deadline_of(const Staging *staging)
{
    return clock_now_ms() + staging->request->limits.sandbox.wall_ms;
}

static int fetch(const Staging *staging, const Input *input, int to_fd, uint64_t deadline_ms,
                 Error *err)
{
    if (proxy_fetch(staging->proxy, input->url, to_fd, staging->cancel, clock_left_ms(deadline_ms),
                    err) < 0)
        return error_wrap(err, "fetch the input %s", input->name);
    return 0;
}

int staging_prepare(const Staging *staging, Error *err)
{
    uint64_t deadline_ms = deadline_of(staging);
    uint64_t budget = staging->sandbox->session_limits.memory_bytes;

    /* The last step's code and stdin are there too. */
    if (staging->request->input_count &&
        residents_staged_bytes(staging->sandbox) > budget + MAX_REQUEST_BYTES)
        return error_set(err, ERROR_INPUT,
                         "add the inputs: the session holds too many replaced ones open");

    for (size_t i = 0; i < staging->request->input_count; i++) {
        const Input *input = &staging->request->inputs[i];
        AUTO_CLOSE int fd = -1;

        if (input->host_path && (fd = input_open_or_explain(input, err)) < 0)
            return error_return(err);
        if (!input->url)
            continue;
        if ((fd = file_create(AT_FDCWD, input->copy_path, STORED_FILE_MODE)) < 0)
            return error_errno(err, "make a file for the input %s", input->name);
        if (fetch(staging, input, fd, deadline_ms, err) < 0) {
            unlink(input->copy_path);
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
        from_fd < 0 ? -1 : file_create(AT_FDCWD, input->copy_path, STORED_FILE_MODE);

    if (to_fd < 0 || file_copy_fd(from_fd, to_fd) < 0)
        return error_errno(err, "fetch the input %s: keep a copy", input->name);
    return 0;
}

int staging_begin(Lender *lender, const RunRequest *request)
{
    for (size_t i = 0; i < request->input_count; i++)
        if (input_may_be_lent(&request->inputs[i]))
            return lender_ask_ahead(lender, request->inputs[i].host_path);
    return -1;
}

static bool lend(const Staging *staging, const Input *input, const char *folder, int fd)
{
    AUTO_CLOSE int mount_fd = -1;
    Error copy_instead;

    return !staging->sandbox->lot_id && input->host_path &&
           lender_lend(staging->lender, input->host_path, fd, staging->loan_fd, &mount_fd,
                       &copy_instead) == 0 &&
           sandbox_lend_input(staging->sandbox, folder, input->name, input->alias, mount_fd,
                              &copy_instead) == 0;
}

/* In a lot, a copy is on the disk. */
static int count_copy(const Staging *staging, const Input *input, uint64_t *copied_bytes,
                      Error *err)
{
    uint64_t counted_bytes = MAX(*copied_bytes, staging->planned_bytes);

    *copied_bytes += input->bytes + FILE_OVERHEAD_BYTES;
    if (!staging->sandbox->lot_id && *copied_bytes > counted_bytes &&
        account_add_input(staging->account, *copied_bytes - counted_bytes, err) < 0)
        return error_wrap(err, "copy the input %s", input->name);
    return 0;
}

static int put_input(const Staging *staging, const Input *input, uint64_t deadline_ms,
                     uint64_t *copied_bytes, Error *err)
{
    const char *folder = input->as_output ? STAGE_OUTPUT : STAGE_INPUT;
    bool is_afar = input->url && !request_is_step(staging->request) && !staging->is_repeat;
    AUTO_CLOSE int from_fd = -1;
    AUTO_CLOSE int to_fd = -1;

    if ((!is_afar && input_path(input) && (from_fd = input_open_or_explain(input, err)) < 0) ||
        sandbox_create_input(staging->sandbox, folder, input->name, input->alias, &to_fd, err) < 0)
        return error_return(err);

    if (is_afar && fetch(staging, input, to_fd, deadline_ms, err) < 0)
        return error_return(err);
    if (is_afar)
        return input->copy_path ? keep_copy(to_fd, input, err) : 0;
    if (is_worth_mounting(staging->request, input, *copied_bytes) &&
        lend(staging, input, folder, from_fd))
        return 0;
    if (count_copy(staging, input, copied_bytes, err) < 0)
        return error_return(err);
    if ((from_fd >= 0 ? file_copy_fd(from_fd, to_fd)
                      : file_write_fd(to_fd, buffer_bytes(&input->content))) < 0)
        return error_errno(err, "stage the input %s", input->name);
    return 0;
}

int staging_put_inputs(const Staging *staging, Error *err)
{
    uint64_t deadline_ms = deadline_of(staging);
    uint64_t copied_bytes = 0;

    for (size_t i = 0; i < staging->request->input_count; i++)
        if (put_input(staging, &staging->request->inputs[i], deadline_ms, &copied_bytes, err) < 0)
            return error_return(err);
    return 0;
}
