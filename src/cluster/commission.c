#include "cluster/commission.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "run/inputs.h"

/* For smaller inputs, asking whether the worker has them would cost more than it could save. */
#define SMALL_INPUT_BYTES KIB(64)
#define MAX_ENCLOSED_BYTES MIB(8)

static void carry_limits(Wire *wire, Limits *limits)
{
    for (const LimitSpec *spec = limit_specs; spec < limit_specs + LIMIT_COUNT; spec++)
        limit_set(limits, spec, wire_value(wire, limit_get(limits, spec), LIMIT_HIGHEST));
}

static void carry_request(Wire *wire, RunRequest *request)
{
    WIRE_CHARS(wire, request->tenant);
    WIRE_CHARS(wire, request->session_id.text);
    WIRE_NUMBER(wire, request->step, WIRE_LARGE);
    WIRE_NUMBER(wire, request->language, language_count - 1);
    WIRE_NUMBER(wire, request->layout, LAYOUT_COUNT - 1);
    wire_buffer(wire, &request->code, WIRE_LARGE);
    wire_buffer(wire, &request->stdin_bytes, WIRE_LARGE);
    wire_list(wire, &request->args);
    wire_list(wire, &request->env);
    carry_limits(wire, &request->limits);
    wire_text(wire, &request->environment);
    wire_optional(wire, &request->working_dir);
    wire_list(wire, &request->allowed_modules);
    wire_list(wire, &request->allowed_hosts);
    wire_optional(wire, &request->scope.name);
    wire_optional(wire, &request->scope.folder);
    wire_list(wire, &request->scope.living);
    WIRE_FLAG(wire, request->is_alone);
    WIRE_FLAG(wire, request->is_patient);
    WIRE_FLAG(wire, request->has_large_stack);
    WIRE_NUMBER(wire, request->scratch_bytes, UINT64_MAX);

    wire_require(wire, !request->scope.name || request->scope.folder);
    for (size_t i = 0; i < request->env.count; i++)
        wire_require(wire, strchr(request->env.items[i], '=') != NULL);
}

static void carry_terms(Wire *wire, Commission *commission)
{
    carry_request(wire, &commission->request);
    wire_list(wire, &commission->network.hosts);
    WIRE_NUMBER(wire, commission->network.bytes, UINT64_MAX);
    wire_list(wire, &commission->section_folders);
    WIRE_FLAG(wire, commission->is_errand);
    carry_limits(wire, &commission->berth_limits);
    wire_hash(wire, &commission->digest);
}

static void carry_input(Wire *wire, Input *input, Provision *provision)
{
    wire_text(wire, &input->name);
    wire_optional(wire, &input->alias);
    wire_require(wire, !path_name_problem(input->name) &&
                           !(input->alias && path_name_problem(input->alias)));
    WIRE_FLAG(wire, input->as_output);
    WIRE_NUMBER(wire, input->bytes, WIRE_LARGE);
    WIRE_NUMBER(wire, provision->source, SOURCE_SESSION);
    WIRE_FLAG(wire, provision->is_copied);
    WIRE_FLAG(wire, provision->is_returned);

    if (provision->source == SOURCE_LETTER)
        wire_buffer(wire, &input->content, SMALL_INPUT_BYTES);
    if (provision->source == SOURCE_PARCEL)
        carry_parcel(wire, &provision->parcel, WIRE_LARGE);
    if (provision->source == SOURCE_URL)
        wire_text(wire, &input->url);
}

/* A small file is read into `content`. */
static int measure(const Input *input, bool may_enclose, Provision *provision, Buffer *content,
                   Error *err)
{
    AUTO_CLOSE int fd = input->host_path ? input_open_or_explain(input, err) : -1;
    Parcel *parcel = &provision->parcel;

    *parcel = (Parcel){ input->host_path ? input->bytes : input->content.size, input->sha256 };
    if (input->host_path && fd < 0)
        return fd;
    if (!*parcel->sha256.text && fd < 0)
        parcel->sha256 = sha256_of(buffer_bytes(&input->content));
    if (!*parcel->sha256.text && parcel_of_file(fd, parcel) < 0)
        return error_errno(err, "read the input %s", input->name);

    provision->source =
        may_enclose && parcel->bytes <= SMALL_INPUT_BYTES ? SOURCE_LETTER : SOURCE_PARCEL;
    if (provision->source == SOURCE_LETTER && fd >= 0 &&
        file_read_fd(fd, SMALL_INPUT_BYTES, content) < 0)
        return error_errno(err, "read the input %s", input->name);
    return 0;
}

static int write_input(Wire *wire, Input input, Provision *provision, Error *err)
{
    AUTO(buffer_free) Buffer content = { 0 };

    provision->is_copied = !input_may_be_lent(&input);
    provision->is_returned = input.url && input.copy_path;
    if (input.url)
        provision->source = SOURCE_URL;
    else if (bytes_starts_with(bytes_of(input.host_path), SESSION_COPY))
        provision->source = SOURCE_SESSION;
    else if (measure(&input, wire->bytes.size < MAX_ENCLOSED_BYTES, provision, &content, err) < 0)
        return error_return(err);

    if (input.host_path)
        input.content = content;
    carry_input(wire, &input, provision);
    return 0;
}

int commission_write(Wire *wire, Commission *commission, const StrList *passed, Error *err)
{
    const RunRequest *request = &commission->request;
    AUTO(strlist_free) StrList env = { 0 };
    Commission whole = *commission;

    for (size_t i = 0; i < passed->count; i++) {
        const char *value = getenv(passed->items[i]);
        if (value && !strlist_variable(&request->env, passed->items[i]))
            strlist_adopt(&env, alloc_printf("%s=%s", passed->items[i], value));
    }
    strlist_extend(&env, &request->env);
    whole.request.env = env;
    carry_terms(wire, &whole);

    for (size_t i = 0; wire_next(wire, i, request->input_count, SIZE_MAX); i++)
        if (write_input(wire, request->inputs[i],
                        ARRAY_PUSH(commission->provisions, commission->provision_count), err) < 0)
            return error_return(err);
    return 0;
}

void commission_read(Wire *wire, Commission *commission)
{
    RunRequest *request = &commission->request;

    *commission = (Commission){ .request = request_new() };
    carry_terms(wire, commission);
    while (wire_next(wire, 0, 0, SIZE_MAX)) {
        Input *input = ARRAY_PUSH(request->inputs, request->input_count);
        carry_input(wire, input, ARRAY_PUSH(commission->provisions, commission->provision_count));
    }
}

void commission_free(Commission *commission)
{
    request_free(&commission->request);
    strlist_free(&commission->network.hosts);
    strlist_free(&commission->section_folders);
    free(commission->provisions);
    *commission = (Commission){ 0 };
}
