#include "audit/replay.h"

#include <fcntl.h>
#include <string.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/path.h"
#include "model/packages.h"
#include "model/request_json.h"

/* Each placeholder may be any of the values, so there are many ways to put them back. */
enum { MAX_RESTORATIONS = 4096 };

/* The digits of `choice`, in the base of their number, say which value goes where. */
static size_t restore(Bytes text, const StrList *secrets, size_t choice, Buffer *out)
{
    out->size = 0;
    for (Bytes rest = text; secrets->count && bytes_seek(&rest, SECRET_PLACEHOLDER); text = rest) {
        buffer_append(out, bytes_head(text, text.size - rest.size - strlen(SECRET_PLACEHOLDER)));
        buffer_append(out, bytes_of(secrets->items[choice % secrets->count]));
        choice /= secrets->count;
    }
    buffer_append(out, text);
    return choice;
}

static int restore_field(const json_t *record, const char *field, const StrList *secrets,
                         Buffer *out, Error *err)
{
    AUTO_FREE char *hash_field = alloc_printf("%s_sha256", field);
    Bytes text = json_to_bytes(json_object_get(record, field));
    const char *hash = json_text_at(record, hash_field);

    buffer_append(out, text);
    for (size_t choice = 0; hash && strcmp(sha256_of(buffer_bytes(out)).text, hash) != 0; choice++)
        if (choice == MAX_RESTORATIONS || restore(text, secrets, choice, out) != 0)
            return error_set(err, ERROR_INVALID, "its %s is not kept whole: %s", field,
                             bytes_contains(text, SECRET_PART_PLACEHOLDER)
                                 ? "it held a part or an escaped form of a value of env"
                             : bytes_contains(text, SECRET_PLACEHOLDER)
                                 ? "it held a value of env, which must be given as it was"
                                 : "it was too long, or not text");
    return 0;
}

/* These have no hash to tell the values apart by, so there must be no choice. */
static bool restore_within(json_t *value, const StrList *secrets)
{
    bool is_whole = true;
    const char *key;
    json_t *member;

    if (json_is_string(value) && bytes_contains(json_to_bytes(value), SECRET_PLACEHOLDER)) {
        AUTO(buffer_free) Buffer text = { 0 };
        restore(json_to_bytes(value), secrets, 0, &text);
        is_whole = secrets->count <= 1 &&
                   !bytes_contains(json_to_bytes(value), SECRET_PART_PLACEHOLDER) &&
                   json_string_setn(value, text.data, text.size) == 0;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        is_whole &= restore_within(json_array_get(value, i), secrets);
    json_object_foreach (value, key, member)
        is_whole &= restore_within(member, secrets);
    return is_whole;
}

/* A copy, which is NULL if the record has no such field. */
static int copy_field(const json_t *record, const char *field, const StrList *secrets,
                      json_t **ret_value, Error *err)
{
    *ret_value = json_deep_copy(json_object_get(record, field));
    if (!restore_within(*ret_value, secrets))
        return error_set(err, ERROR_INVALID,
                         "its %s held one of several values of env, or a part of one, and the "
                         "record can't say which",
                         field);
    return 0;
}

/* A call is known by the hash of its input, and one that was refused is refused again. */
static int copy_tool_calls(const json_t *record, const StrList *secrets, json_t **ret_calls,
                           Error *err)
{
    json_auto_t *answers = json_pack("{s[]}", "tool_calls");
    json_t *call;
    size_t i;

    json_array_foreach (json_object_get(record, "tool_calls"), i, call) {
        json_auto_t *answer = json_copy(call);

        json_object_del(answer, "input");
        if (!bytes_equal(bytes_of(json_text_at(call, "status")), "refused"))
            json_array_append(json_object_get(answers, "tool_calls"), answer);
    }
    return copy_field(answers, "tool_calls", secrets, ret_calls, err);
}

static int check_variables(const json_t *record, const RunRequest *request, Error *err)
{
    const json_t *names = json_object_get(record, "env_names");
    AUTO(buffer_free) Buffer missing = { 0 };

    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = bytes_of(json_string_value(json_array_get(names, i))).data;
        if (!strlist_variable(&request->env, name))
            buffer_printf(&missing, " --env %s=...", name);
    }
    return missing.size
               ? error_set(err, ERROR_INVALID, "the values of its variables are not kept; give%s",
                           missing.data)
               : 0;
}

static Input *find_given(const RunRequest *request, const char *name)
{
    for (size_t i = 0; i < request->input_count; i++)
        if (strcmp(request->inputs[i].name, name) == 0 ||
            strcmp(request->inputs[i].name, path_base(name)) == 0)
            return &request->inputs[i];
    return NULL;
}

static int check_given(Input *input, const char *name, const char *hash, Error *err)
{
    AUTO_CLOSE int fd = open(input->file.path, O_RDONLY | O_CLOEXEC);
    Sha256 found;

    if (fd < 0 || sha256_of_file(fd, &found) < 0)
        return error_errno(err, "read %s", input->file.path);
    if (hash && strcmp(found.text, hash) != 0)
        return error_set(err, ERROR_INVALID,
                         "%s is not the file that the run had: its hash differs", input->file.path);
    free(input->name);
    input->name = alloc_string(name);
    return 0;
}

static int add_input(Store *store, const json_t *entry, RunRequest *request, Error *err)
{
    const char *name = bytes_of(json_text_at(entry, "name")).data;
    Input *input = find_given(request, name);
    AUTO(stored_file_free) StoredFile file = { 0 };
    AUTO_CLOSE int fd = -1;
    Id id;

    if (input && input->kind == INPUT_HOST_FILE)
        return check_given(input, name, json_text_at(entry, "sha256"), err);
    if (!id_parse(bytes_of(json_text_at(entry, "file_id")).data, &id) ||
        store_open_file(store, request->tenant, &id, &file, &fd, err) < 0)
        return error_set(err, ERROR_INVALID, "its input %s is not kept; give it with --input",
                         name);

    input = ARRAY_PUSH(request->inputs, request->input_count);
    *input = (Input){ .name = alloc_string(name), .kind = INPUT_STORED, .file_id = id };
    input->alias = alloc_optional(json_text_at(entry, "alias"));
    return 0;
}

int replay_compose(Store *store, const json_t *record, const StrList *passed, RunRequest *request,
                   json_t **ret_tool_calls, Error *err)
{
    static const char *const copied[] = { "language", "layout",          "args",
                                          "limits",   "allowed_modules", "working_dir",
                                          "network",  "expect",          "user",
                                          "packages", "accept",          "tools" };
    AUTO(strlist_free) StrList secrets = secrets_of(&request->env, passed);
    json_auto_t *inputs = NULL;
    json_t *environment = json_object_get(json_object_get(record, "environment"), "name");

    if (json_text_at(record, "session_id"))
        return error_set(err, ERROR_INVALID,
                         "it was a step of a session, and began with what others left");
    if (!json_is_string(json_object_get(record, "code")))
        return error_set(err, ERROR_INVALID, "its code is no longer kept");
    if (json_is_null(json_object_get(record, "stdin_sha256")))
        return error_set(err, ERROR_INVALID, "its stdin came from a pipe, and is not kept");
    if (check_variables(record, request, err) < 0 ||
        restore_field(record, "code", &secrets, &request->code, err) < 0 ||
        restore_field(record, "stdin", &secrets, &request->stdin_bytes, err) < 0 ||
        (environment && request_parse_field("environment", environment, request, err) < 0))
        return error_return(err);
    for (size_t i = 0; i < ARRAY_SIZE(copied); i++) {
        json_auto_t *value = NULL;
        if (copy_field(record, copied[i], &secrets, &value, err) < 0 ||
            (value && request_parse_field(copied[i], value, request, err) < 0))
            return error_return(err);
    }
    if (copy_field(record, "inputs", &secrets, &inputs, err) < 0 ||
        copy_tool_calls(record, &secrets, ret_tool_calls, err) < 0)
        return error_return(err);
    for (size_t i = 0; i < json_array_size(inputs); i++)
        if (add_input(store, json_array_get(inputs, i), request, err) < 0)
            return error_return(err);
    if (request->input_count != json_array_size(inputs))
        return error_set(err, ERROR_INVALID, "--input names a file that the run did not have");
    request->tools.are_global = json_is_true(json_object_get(record, "tools_are_global"));
    request->edits_inputs = json_is_true(json_object_get(record, "edits_inputs"));
    request->package_lock = packages_lock_from_json(json_object_get(record, "added_packages"));
    id_parse(bytes_of(json_text_at(record, "run_id")).data, &request->replay_of);
    return 0;
}

static void note(json_t *differences, const char *field, const json_t *was, const json_t *now)
{
    if ((was || now) && !json_equal(was, now))
        json_array_append_new(differences, json_pack("{so sO? sO?}", "field", json_from_text(field),
                                                     "was", was, "now", now));
}

/* A tool call has an id, since its name is its tool's. */
static json_t *by_name(const json_t *record, const char *list, const char *key)
{
    const json_t *items = json_object_get(record, list);
    const char *naming = strcmp(list, "tool_calls") == 0 ? "id" : "name";
    json_t *values = json_object();

    for (size_t i = 0; i < json_array_size(items); i++)
        json_object_set(values, json_text_at(json_array_get(items, i), naming),
                        json_object_get(json_array_get(items, i), key));
    return values;
}

static void note_members(json_t *differences, const char *kind, json_t *was, json_t *now)
{
    json_auto_t *names = json_object();
    const char *name;
    json_t *either;

    json_object_update(names, was);
    json_object_update(names, now);
    json_object_foreach (names, name, either) {
        AUTO_FREE char *field = alloc_printf("%s %s", kind, name);
        note(differences, field, json_object_get(was, name), json_object_get(now, name));
    }
}

json_t *replay_compare(const json_t *before, const json_t *after)
{
    static const char *const plain[] = { "outcome", "exit_code", "verified_by", "environment" };
    static const char *const streams[][3] = { { "stdout", "stdout_sha256", "stdout_excerpt" },
                                              { "stderr", "stderr_sha256", "stderr_excerpt" } };
    static const char *const lists[][3] = { { "artifact", "artifacts", "sha256" },
                                            { "check", "checks", "passed" },
                                            { "tool call", "tool_calls", "input" },
                                            { "added package", "added_packages", "hash" } };
    json_t *differences = json_array();

    for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
        note(differences, plain[i], json_object_get(before, plain[i]),
             json_object_get(after, plain[i]));
    for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
        bool look_alike = json_equal(json_object_get(before, streams[i][2]),
                                     json_object_get(after, streams[i][2]));
        const char *shown = streams[i][look_alike ? 1 : 2];
        if (json_object_get(before, shown))
            note(differences, streams[i][0], json_object_get(before, shown),
                 json_object_get(after, shown));
    }
    for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
        json_auto_t *was = by_name(before, lists[i][1], lists[i][2]);
        json_auto_t *now = by_name(after, lists[i][1], lists[i][2]);
        note_members(differences, lists[i][0], was, now);
    }

    json_t *packages = json_object_get(json_object_get(before, "inventory"), "packages");
    if (packages)
        note_members(differences, "package", packages,
                     json_object_get(json_object_get(after, "inventory"), "packages"));
    return differences;
}
