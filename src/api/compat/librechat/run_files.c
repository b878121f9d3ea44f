#include "api/compat/librechat/run_files.h"

#include "api/compat/librechat/storage.h"
#include "base/alloc.h"
#include "base/field.h"
#include "base/path.h"

enum {
    MAX_REFERENCES = 1000,
    MAX_NOTED_REJECTIONS = 20,
};

typedef struct Giving {
    const HttpRequest *http;
    json_t *given; /* by name */
} Giving;

static Bytes text_at(const json_t *object, const char *key)
{
    return bytes_of(json_text_at(object, key));
}

static json_t *reference_to_json(const char *id, const char *name, const char *session_id)
{
    return json_pack("{ss so ss}", "id", id, "name", json_from_text(name), "storage_session_id",
                     session_id);
}

/* Of two with one name, the later is the newer. */
static int read_reference(const char *place, json_t *reference, void *target, Error *err)
{
    Giving *giving = target;
    const json_t *number = json_object_get(reference, "version");
    AUTO_FREE char *version =
        json_is_number(number) ? alloc_printf("%.17g", json_number_value(number)) : NULL;
    StorageOwner owner = { text_at(reference, "kind"), text_at(reference, "resource_id"),
                           bytes_of(version) };
    const char *session_id = json_text_at(reference, "storage_session_id");
    const char *id = json_text_at(reference, "id");
    AUTO(storage_session_free) StorageSession session = { 0 };
    AUTO(stored_file_free) StoredFile file = { 0 };
    AUTO_FREE char *name = NULL;
    AUTO_CLOSE int fd = -1;

    if (!id || !session_id)
        return field_refuse(place, "an object with id, storage_session_id and name", err);
    if (field_text("name", json_object_get(reference, "name"), &name, err) < 0 ||
        storage_find(giving->http, &owner, session_id, &session, err) < 0 ||
        storage_open_file(giving->http, &session, id, &file, &fd, err) < 0) {
        /* LibreChat takes a 404 for an outage, and has the model try again. */
        err->kind = err->kind == ERROR_NOT_FOUND ? ERROR_FORBIDDEN : err->kind;
        return error_wrap(err, "%s", place);
    }
    json_object_set_new(giving->given, name,
                        json_pack("{ss ss sb}", "id", file.id.text, "session_id", session.id.text,
                                  "is_read_only", session.is_read_only));
    return 0;
}

int run_files_give(const HttpRequest *http, json_t *references, RunRequest *request,
                   json_t **ret_given, Error *err)
{
    Giving giving = { http, *ret_given = json_object() };
    const char *name;
    json_t *file;

    if (json_array_size(references) > MAX_REFERENCES)
        return error_set(err, ERROR_INVALID, "files has more than %d entries", MAX_REFERENCES);
    if (!json_is_absent(references) &&
        field_each("files", references, read_reference, &giving, err) < 0)
        return error_return(err);

    json_object_foreach (giving.given, name, file) {
        Input *input = ARRAY_PUSH(request->inputs, request->input_count);

        *input = (Input){ .name = alloc_string(name), .kind = INPUT_STORED };
        id_parse(json_text_at(file, "id"), &input->file_id);
    }
    return 0;
}

static bool is_read_only(const json_t *given, const char *name)
{
    return json_is_true(json_object_get(json_object_get(given, name), "is_read_only"));
}

/* Gives the id of each by its name. A figure that was shown takes the place of no other file. */
static json_t *list_new_files(const json_t *given, const Outputs *outputs)
{
    json_t *ids = json_object();

    for (size_t i = 0; i < outputs->artifacts.count; i++) {
        const StoredFile *file = &outputs->artifacts.items[i];
        if (!is_read_only(given, file->name))
            json_object_set_new(ids, file->name, json_string(file->id.text));
    }
    for (size_t i = 0; i < outputs->displays.count; i++) {
        const StoredFile *file = &outputs->displays.items[i];
        bool is_taken = json_object_get(given, file->name) || json_object_get(ids, file->name);
        AUTO_FREE char *other = alloc_printf("%.8s-%s", file->id.text, file->name);

        json_object_set_new(ids, is_taken ? other : file->name, json_string(file->id.text));
    }
    return ids;
}

/* A program that was stopped may have left a file half written, which must not replace the old. */
static int keep(const HttpRequest *http, const RunResult *result, json_t *new_files,
                StorageSession *session, Error *err)
{
    const char *name;
    json_t *id;

    if (json_object_size(new_files) == 0 && result->outputs.removed_inputs.count == 0)
        return 0;
    if (result->report.ending.cause != EXITED_BY_ITSELF || result_signal(result))
        return error_set(err, ERROR_CANCELLED, "the program was stopped");
    json_object_foreach (new_files, name, id)
        json_array_append(session->file_ids, id);
    return json_object_size(new_files) ? storage_create(http, &(StorageOwner){ 0 }, session, err)
                                       : 0;
}

static void note_rejections(const Outputs *outputs, StrList *notes)
{
    for (size_t i = 0; i < outputs->rejected_count && i < MAX_NOTED_REJECTIONS; i++)
        strlist_adopt(notes, alloc_printf("%s was not kept: %s", outputs->rejected[i].name,
                                          outputs->rejected[i].rejection.reason));
    if (outputs->rejected_total > MAX_NOTED_REJECTIONS)
        strlist_adopt(notes, alloc_printf("%zu more files were not kept",
                                          outputs->rejected_total - MAX_NOTED_REJECTIONS));
}

static bool is_in_the_way(const char *old_name, json_t *new_files)
{
    const char *name;
    json_t *id;

    json_object_foreach (new_files, name, id)
        if (path_is_within(name, old_name) || path_is_within(old_name, name))
            return true;
    return false;
}

/* A file that has gone may have become one that was rejected, and would then be lost. */
static json_t *list_deleted(const json_t *given, const Outputs *outputs, json_t *new_files,
                            StrList *notes)
{
    json_t *deleted = json_object();
    const char *first_spared = NULL;
    size_t spared = 0;

    for (size_t i = 0; i < outputs->removed_inputs.count; i++) {
        const char *name = outputs->removed_inputs.items[i];

        if (is_read_only(given, name))
            continue;
        if (!outputs->rejected_total || is_in_the_way(name, new_files))
            json_object_set_new(deleted, name, json_true());
        else if (spared++ == 0)
            first_spared = name;
    }
    if (spared)
        strlist_adopt(notes, alloc_printf("%s was not deleted%s, since not every new file was kept",
                                          first_spared, spared > 1 ? ", nor were others" : ""));
    return deleted;
}

void run_files_report(const HttpRequest *http, const json_t *given, const RunResult *result,
                      json_t *reply, StrList *notes)
{
    AUTO(storage_session_free) StorageSession session = { result->id, .file_ids = json_array() };
    json_auto_t *new_files = list_new_files(given, &result->outputs);
    json_t *files = json_array();
    json_t *deleted = json_array();
    const char *name;
    json_t *value;
    Error err;

    bool is_kept = keep(http, result, new_files, &session, &err) == 0;
    if (!is_kept) {
        strlist_adopt(notes, alloc_printf("No change to /mnt/data was kept: %s", err.message));
        json_object_clear(new_files);
    }
    note_rejections(&result->outputs, notes);

    json_auto_t *gone = is_kept ? list_deleted(given, &result->outputs, new_files, notes) : NULL;
    json_object_foreach (new_files, name, value)
        json_array_append_new(files,
                              reference_to_json(json_string_value(value), name, session.id.text));
    json_object_foreach ((json_t *)given, name, value) {
        if (json_object_get(gone, name)) {
            json_array_append_new(deleted, json_string(name));
        } else if (!json_object_get(new_files, name)) {
            json_t *file = reference_to_json(json_text_at(value, "id"), name,
                                             json_text_at(value, "session_id"));
            json_object_set_new(file, "inherited", json_true());
            json_array_append_new(files, file);
        }
    }
    json_object_update_new(reply, json_pack("{ss so so}", "session_id", session.id.text, "files",
                                            files, "deleted_files", deleted));
}
