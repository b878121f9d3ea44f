#include "cluster/protocol/job_spec.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"

/* For smaller inputs, asking whether the worker has them would cost more than it could save. */
#define SMALL_INPUT_BYTES KIB(64)
#define MAX_ENCLOSED_BYTES MIB(8)

static void codec_view(Codec *codec, Bytes *view, uint64_t most)
{
    Bytes bytes = codec_bytes(codec, *view, most);

    if (codec->is_reading)
        *view = bytes;
}

/* All but the inputs. A reader's `passed` is its spec's own list, which then has both. */
static void codec_spec(Codec *codec, ExecSpec *spec, StrList *passed)
{
    CODEC_NUMBER(codec, spec->kind, EXEC_TABLE_JOB);
    CODEC_CHARS(codec, spec->tenant);
    CODEC_NUMBER(codec, spec->language, language_count - 1);
    codec_optional(codec, &spec->defined.name);
    codec_optional(codec, &spec->defined.file);
    codec_optional(codec, &spec->defined.compile);
    codec_optional(codec, &spec->defined.run);
    CODEC_NUMBER(codec, spec->layout, LAYOUT_COUNT - 1);
    codec_view(codec, &spec->code, CODEC_LARGE);
    codec_view(codec, &spec->stdin_bytes, CODEC_LARGE);
    codec_list(codec, &spec->args);
    codec_list(codec, passed);
    codec_list(codec, &spec->env);
    for (const LimitSpec *limit = limit_specs; limit < limit_specs + LIMIT_COUNT; limit++)
        codec_number(codec, (char *)&spec->limits + limit->offset, sizeof(uint64_t), LIMIT_HIGHEST);
    codec_text(codec, &spec->environment);
    codec_optional(codec, &spec->working_dir);
    CODEC_NUMBER(codec, spec->compile_ms, UINT64_MAX);
    codec_list(codec, &spec->packages);
    codec_list(codec, &spec->package_lock);
    codec_list(codec, &spec->allowed_packages);
    CODEC_FLAG(codec, spec->accepts_source);
    codec_list(codec, &spec->allowed_modules);
    codec_list(codec, &spec->allowed_hosts);
    codec_list(codec, &spec->endpoints);
    codec_list(codec, &spec->network.hosts);
    CODEC_NUMBER(codec, spec->network.bytes, UINT64_MAX);
    CODEC_FLAG(codec, spec->excludes_runqueue_wait);
    CODEC_FLAG(codec, spec->has_large_stack);
    CODEC_FLAG(codec, spec->tracks_inputs);
    CODEC_FLAG(codec, spec->edits_inputs);
    CODEC_NUMBER(codec, spec->scratch_bytes, UINT64_MAX);
    CODEC_NUMBER(codec, spec->step, CODEC_LARGE);
    for (size_t at = 0; at < sizeof(SandboxLimits); at += sizeof(uint64_t))
        codec_number(codec, (char *)&spec->session_limits + at, sizeof(uint64_t), LIMIT_HIGHEST);
    codec_list(codec, &spec->session_packages);
    codec_optional(codec, &spec->scope.name);
    codec_optional(codec, &spec->scope.folder);
    codec_list(codec, &spec->scope.living);
    codec_view(codec, &spec->tools, MAX_TOOLS_BYTES);
    CODEC_FLAG(codec, spec->has_global_tools);

    codec_require(codec, !spec->defined.file == !spec->defined.run);
    codec_require(codec, !spec->scope.name || spec->scope.folder);
    for (size_t i = 0; i < spec->env.count; i++)
        codec_require(codec, strchr(spec->env.items[i], '=') != NULL);
}

static void codec_job_spec(Codec *codec, JobSpec *job_spec)
{
    CODEC_FLAG(codec, job_spec->is_subrun);
    codec_hash(codec, &job_spec->digest);
    codec_list(codec, &job_spec->section_folders);
}

/* No path is ever sent, so a service can name none of a worker's files. */
static void codec_input(Codec *codec, Input *input)
{
    codec_text(codec, &input->name);
    codec_optional(codec, &input->alias);
    CODEC_FLAG(codec, input->as_output);
    CODEC_NUMBER(codec, input->bytes, CODEC_LARGE);
    CODEC_NUMBER(codec, input->kind, INPUT_SESSION_COPY);
    codec_require(codec, input->kind != INPUT_HOST_FILE && !path_name_problem(input->name) &&
                             !(input->alias && path_name_problem(input->alias)));

    if (input->kind == INPUT_INLINE)
        codec_view(codec, &input->memory.content, SMALL_INPUT_BYTES);
    if (input->kind == INPUT_STORED) {
        codec_hash(codec, &input->sha256);
        CODEC_FLAG(codec, input->file.is_copied);
    }
    if (input->kind == INPUT_URL) {
        codec_text(codec, &input->download.url);
        CODEC_FLAG(codec, input->download.is_wanted_back);
    }
}

/* Turns an input whose bytes are at hand into one that either encloses them or has their hash. */
static int enclose_or_hash(Input *sent, bool may_enclose, BlobRef *ret_blob, Error *err)
{
    AUTO_CLOSE int fd = input_is_file(sent) ? input_open_or_explain(sent, err) : -1;
    AUTO(buffer_free) Buffer content = { 0 };
    BlobRef blob = { sent->bytes, sent->sha256 };

    if (input_is_file(sent) && fd < 0)
        return fd;
    if (!*blob.sha256.text && fd < 0)
        blob.sha256 = sha256_of(sent->memory.content);
    if (!*blob.sha256.text && blob_of_file(fd, &blob) < 0)
        return error_errno(err, "read the input %s", sent->name);

    if (!may_enclose || blob.bytes > SMALL_INPUT_BYTES) {
        bool is_copied = !input_may_be_mounted(sent, MIN_BOUND_INPUT_BYTES);

        input_set_file(sent, INPUT_STORED, NULL);
        sent->file.is_copied = is_copied;
        sent->bytes = blob.bytes;
        sent->sha256 = blob.sha256;
        *ret_blob = blob;
    } else if (fd >= 0) {
        if (file_read_fd(fd, SMALL_INPUT_BYTES, &content) < 0)
            return error_errno(err, "read the input %s", sent->name);
        input_set_content(sent, &content);
    }
    return 0;
}

static int write_input(Codec *codec, const Input *input, BlobRef *ret_blob, Error *err)
{
    AUTO(input_free) Input sent = input_copy(input);

    if (sent.kind == INPUT_URL)
        sent.download.is_wanted_back = input_path(input) != NULL;
    else if (sent.kind != INPUT_SESSION_COPY &&
             enclose_or_hash(&sent, codec->bytes.size < MAX_ENCLOSED_BYTES, ret_blob, err) < 0)
        return error_return(err);
    codec_input(codec, &sent);
    return 0;
}

int job_spec_write(Codec *codec, JobSpec *job_spec, const ExecSpec *spec, const StrList *passed,
                   BlobRef *ret_blobs, Error *err)
{
    AUTO(strlist_free) StrList env = { 0 };

    for (size_t i = 0; i < passed->count; i++) {
        const char *value = getenv(passed->items[i]);
        if (value && !strlist_variable(&spec->env, passed->items[i]))
            strlist_adopt(&env, alloc_printf("%s=%s", passed->items[i], value));
    }
    codec_job_spec(codec, job_spec);
    codec_spec(codec, (ExecSpec *)spec, &env);
    for (size_t i = 0; codec_next(codec, i, spec->input_count, SIZE_MAX); i++)
        if (write_input(codec, &spec->inputs[i], &ret_blobs[i], err) < 0)
            return error_return(err);
    return 0;
}

void job_spec_read(Codec *codec, JobSpec *job_spec, ExecSpec *spec)
{
    codec_job_spec(codec, job_spec);
    codec_spec(codec, spec, &spec->env);
    while (codec_next(codec, 0, 0, SIZE_MAX))
        codec_input(codec, ARRAY_PUSH(spec->inputs, spec->input_count));
}

void job_spec_free(JobSpec *job_spec)
{
    strlist_free(&job_spec->section_folders);
}
