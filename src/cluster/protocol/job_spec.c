#include "cluster/protocol/job_spec.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"

/* For smaller inputs, asking whether the worker has them would cost more than it could save. */
#define SMALL_INPUT_BYTES KIB(64)
#define MAX_ENCLOSED_BYTES MIB(8)

static void carry_view(Wire *wire, Bytes *view, uint64_t most)
{
    Bytes bytes = wire_bytes(wire, *view, most);

    if (wire->is_reading)
        *view = bytes;
}

/* All but the inputs. A reader's `passed` is its spec's own list, which then has both. */
static void carry_spec(Wire *wire, ExecSpec *spec, StrList *passed)
{
    WIRE_NUMBER(wire, spec->kind, EXEC_TABLE_JOB);
    WIRE_CHARS(wire, spec->tenant);
    WIRE_NUMBER(wire, spec->language, language_count - 1);
    WIRE_NUMBER(wire, spec->layout, LAYOUT_COUNT - 1);
    carry_view(wire, &spec->code, WIRE_LARGE);
    carry_view(wire, &spec->stdin_bytes, WIRE_LARGE);
    wire_list(wire, &spec->args);
    wire_list(wire, passed);
    wire_list(wire, &spec->env);
    for (const LimitSpec *limit = limit_specs; limit < limit_specs + LIMIT_COUNT; limit++)
        wire_number(wire, (char *)&spec->limits + limit->offset, sizeof(uint64_t), LIMIT_HIGHEST);
    wire_text(wire, &spec->environment);
    wire_optional(wire, &spec->working_dir);
    wire_list(wire, &spec->allowed_modules);
    wire_list(wire, &spec->allowed_hosts);
    wire_list(wire, &spec->network.hosts);
    WIRE_NUMBER(wire, spec->network.bytes, UINT64_MAX);
    WIRE_FLAG(wire, spec->excludes_runqueue_wait);
    WIRE_FLAG(wire, spec->has_large_stack);
    WIRE_NUMBER(wire, spec->scratch_bytes, UINT64_MAX);
    WIRE_NUMBER(wire, spec->step, WIRE_LARGE);
    for (size_t at = 0; at < sizeof(SandboxLimits); at += sizeof(uint64_t))
        wire_number(wire, (char *)&spec->session_limits + at, sizeof(uint64_t), LIMIT_HIGHEST);
    wire_optional(wire, &spec->scope.name);
    wire_optional(wire, &spec->scope.folder);
    wire_list(wire, &spec->scope.living);
    WIRE_FLAG(wire, spec->is_alone);

    wire_require(wire, !spec->scope.name || spec->scope.folder);
    for (size_t i = 0; i < spec->env.count; i++)
        wire_require(wire, strchr(spec->env.items[i], '=') != NULL);
}

static void carry_commission(Wire *wire, Commission *commission)
{
    WIRE_FLAG(wire, commission->is_errand);
    wire_hash(wire, &commission->digest);
    wire_list(wire, &commission->section_folders);
}

/* No path is ever sent, so a service can name none of a worker's files. */
static void carry_input(Wire *wire, Input *input)
{
    wire_text(wire, &input->name);
    wire_optional(wire, &input->alias);
    WIRE_FLAG(wire, input->as_output);
    WIRE_NUMBER(wire, input->bytes, WIRE_LARGE);
    WIRE_NUMBER(wire, input->kind, INPUT_SESSION_COPY);
    wire_require(wire, input->kind != INPUT_HOST_FILE && !path_name_problem(input->name) &&
                           !(input->alias && path_name_problem(input->alias)));

    if (input->kind == INPUT_INLINE)
        carry_view(wire, &input->memory.content, SMALL_INPUT_BYTES);
    if (input->kind == INPUT_STORED) {
        wire_hash(wire, &input->sha256);
        WIRE_FLAG(wire, input->file.is_copied);
    }
    if (input->kind == INPUT_URL) {
        wire_text(wire, &input->download.url);
        WIRE_FLAG(wire, input->download.is_wanted_back);
    }
}

/* Makes `sent`, whose bytes are at hand, either one that encloses them or one that has their hash.
 */
static int enclose_or_hash(Input *sent, bool may_enclose, Parcel *ret_parcel, Error *err)
{
    AUTO_CLOSE int fd = input_is_file(sent) ? input_open_or_explain(sent, err) : -1;
    AUTO(buffer_free) Buffer content = { 0 };
    Parcel parcel = { sent->bytes, sent->sha256 };

    if (input_is_file(sent) && fd < 0)
        return fd;
    if (!*parcel.sha256.text && fd < 0)
        parcel.sha256 = sha256_of(sent->memory.content);
    if (!*parcel.sha256.text && parcel_of_file(fd, &parcel) < 0)
        return error_errno(err, "read the input %s", sent->name);

    if (!may_enclose || parcel.bytes > SMALL_INPUT_BYTES) {
        bool is_copied = !input_may_be_lent(sent, MIN_LENT_BYTES);

        input_set_file(sent, INPUT_STORED, NULL);
        sent->file.is_copied = is_copied;
        sent->bytes = parcel.bytes;
        sent->sha256 = parcel.sha256;
        *ret_parcel = parcel;
    } else if (fd >= 0) {
        if (file_read_fd(fd, SMALL_INPUT_BYTES, &content) < 0)
            return error_errno(err, "read the input %s", sent->name);
        input_set_content(sent, &content);
    }
    return 0;
}

static int write_input(Wire *wire, const Input *input, Parcel *ret_parcel, Error *err)
{
    AUTO(input_free) Input sent = input_copy(input);

    if (sent.kind == INPUT_URL)
        sent.download.is_wanted_back = input_path(input) != NULL;
    else if (sent.kind != INPUT_SESSION_COPY &&
             enclose_or_hash(&sent, wire->bytes.size < MAX_ENCLOSED_BYTES, ret_parcel, err) < 0)
        return error_return(err);
    carry_input(wire, &sent);
    return 0;
}

int commission_write(Wire *wire, Commission *commission, const ExecSpec *spec,
                     const StrList *passed, Parcel *ret_parcels, Error *err)
{
    AUTO(strlist_free) StrList env = { 0 };

    for (size_t i = 0; i < passed->count; i++) {
        const char *value = getenv(passed->items[i]);
        if (value && !strlist_variable(&spec->env, passed->items[i]))
            strlist_adopt(&env, alloc_printf("%s=%s", passed->items[i], value));
    }
    carry_commission(wire, commission);
    carry_spec(wire, (ExecSpec *)spec, &env);
    for (size_t i = 0; wire_next(wire, i, spec->input_count, SIZE_MAX); i++)
        if (write_input(wire, &spec->inputs[i], &ret_parcels[i], err) < 0)
            return error_return(err);
    return 0;
}

void commission_read(Wire *wire, Commission *commission, ExecSpec *spec)
{
    carry_commission(wire, commission);
    carry_spec(wire, spec, &spec->env);
    while (wire_next(wire, 0, 0, SIZE_MAX))
        carry_input(wire, ARRAY_PUSH(spec->inputs, spec->input_count));
}

void commission_free(Commission *commission)
{
    strlist_free(&commission->section_folders);
}
