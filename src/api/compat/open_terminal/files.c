/* The calls that list and change a user's files, and the chat's folder. */
#include <string.h>

#include "api/compat/open_terminal/arguments.h"
#include "api/compat/open_terminal/routes.h"
#include "base/alloc.h"
#include "base/path.h"
#include "sandbox/layout.h"
#include "session/control.h"

enum { MAX_LISTED_ENTRIES = 10000, MAX_REPLACEMENTS = 100 };

static const Field path_fields[] = {
    { "path", arguments_read_path, offsetof(UserPath, path), true },
    { 0 },
};

/* A body's fields are read into `target`, which begins with its UserPath. */
static int open_from_body(const HttpRequest *http, const Field *fields, void *target, Error *err)
{
    return http_read_fields(http, fields, target, err) < 0 ? error_return(err)
                                                           : user_path_open(http, target, err);
}

static int make_call(const UserPath *target, CallOp op, const char *data, Error *err)
{
    AUTO(call_reply_free) CallReply reply = { 0 };
    SessionCall call = { op, .path = bytes_of(target->path), .data = bytes_of(data) };

    return calls_make(&target->session.ref, &call, &reply, err);
}

static Reply answer_change(HttpRequest *http, const UserPath *target, json_t *body)
{
    control_save_soon(&target->session.ref);
    return http_send_json(http, MHD_HTTP_OK, body);
}

static const char *type_of(mode_t mode)
{
    return S_ISDIR(mode) ? "directory" : "file";
}

static int check_folder(const UserSession *session, const char *path, Error *err)
{
    mode_t mode;

    if (user_session_probe(session, path, &mode, err) < 0)
        return error_return(err);
    return S_ISDIR(mode) ? 0 : error_set(err, ERROR_NOT_FOUND, "there is no folder %.800s", path);
}

Reply open_terminal_get_folder(HttpRequest *http)
{
    AUTO(user_session_close) UserSession session = { 0 };
    Error err;

    if (user_session_open(http, &session, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK,
                          json_pack("{ss ss s{ss ss}}", "cwd", session.folder, "home", SANDBOX_HOME,
                                    "root", "path", SANDBOX_HOME, "label", "Home"));
}

Reply open_terminal_set_folder(HttpRequest *http)
{
    AUTO(user_path_free) UserPath target = { 0 };
    Error err;

    if (open_from_body(http, path_fields, &target, &err) < 0 ||
        check_folder(&target.session, target.path, &err) < 0 ||
        user_session_set_folder(&target.session, target.path, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(http, MHD_HTTP_OK, json_pack("{ss}", "cwd", target.path));
}

static bool is_writable(const char *folder, const FileInfo *info)
{
    static const char *const writable[] = { SANDBOX_WRITABLE };

    for (size_t i = 0; i < ARRAY_SIZE(writable); i++)
        if (path_is_within(folder, writable[i]))
            return !info->is_given && (info->final_mode & S_IWUSR);
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const FileInfo *)a)->path, ((const FileInfo *)b)->path);
}

static json_t *listing_to_json(const char *folder, Bytes rest)
{
    AUTO_FREE FileInfo *infos = NULL;
    json_t *entries = json_array();
    FileInfo top = { 0 };
    size_t count = 0;

    file_info_take(&rest, &top);
    for (FileInfo info; count < MAX_LISTED_ENTRIES && file_info_take(&rest, &info);)
        *ARRAY_PUSH(infos, count) = info;
    if (infos)
        qsort(infos, count, sizeof(*infos), compare_names);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(
            entries, json_pack("{so ss sI sf sb}", "name", json_from_text(infos[i].path), "type",
                               type_of(infos[i].final_mode), "size", (json_int_t)infos[i].bytes,
                               "modified", (double)infos[i].modified_ms / 1000, "writable",
                               is_writable(folder, &infos[i])));
    return json_pack("{so sb so so*}", "dir", json_from_text(folder), "writable",
                     is_writable(folder, &top), "entries", entries, "truncated",
                     rest.size ? json_true() : NULL);
}

Reply open_terminal_list(HttpRequest *http)
{
    AUTO(user_path_free) UserPath target = { 0 };
    AUTO(call_reply_free) CallReply reply = { 0 };
    Error err;

    if (user_path_from_query(http, "directory", true, &target, &err) < 0)
        return http_fail(http, &err);

    SessionCall call = { CALL_LIST, { .count = 1 }, .path = bytes_of(target.path) };
    if (calls_make(&target.session.ref, &call, &reply, &err) < 0) {
        err.kind = reply.cause == ENOTDIR ? ERROR_NOT_FOUND : err.kind;
        return http_fail(http, &err);
    }
    return http_send_json(http, MHD_HTTP_OK,
                          listing_to_json(target.path, buffer_bytes(&reply.data)));
}

/* Open WebUI does the showing, when it sees this reply. */
Reply open_terminal_display(HttpRequest *http)
{
    AUTO(user_path_free) UserPath target = { 0 };
    mode_t mode;
    Error err;

    if (user_path_from_query(http, "path", false, &target, &err) < 0 ||
        user_session_probe(&target.session, target.path, &mode, &err) < 0)
        return http_fail(http, &err);
    return http_send_json(
        http, MHD_HTTP_OK,
        json_pack("{so sb}", "path", json_from_text(target.path), "exists", S_ISREG(mode)));
}

/* A write, or a list of replacements. */
typedef struct Change {
    UserPath target;
    Buffer content;
    Replacement *replacements;
    size_t count;
    json_t *texts; /* from which those borrow */
} Change;

static void change_free(Change *change)
{
    user_path_free(&change->target);
    buffer_free(&change->content);
    free(change->replacements);
    json_decref(change->texts);
}

static Reply answer_write(HttpRequest *http, const UserPath *target, uint64_t bytes)
{
    return answer_change(http, target,
                         json_pack("{ss sI}", "path", target->path, "size", (json_int_t)bytes));
}

Reply open_terminal_write(HttpRequest *http)
{
    static const Field fields[] = {
        { "path", arguments_read_path, offsetof(Change, target.path), true },
        { "content", field_buffer, offsetof(Change, content), true },
        { 0 },
    };
    AUTO(change_free) Change change = { 0 };
    const UserPath *target = &change.target;
    Error err;

    if (open_from_body(http, fields, &change, &err) < 0 ||
        calls_write_bytes(&target->session.ref, target->path, buffer_bytes(&change.content), &err) <
            0)
        return http_fail(http, &err);
    return answer_write(http, target, change.content.size);
}

static int borrow_text(const char *place, json_t *value, void *bytes, Error *err)
{
    if (!json_is_string(value))
        return field_refuse(place, "a string", err);
    *(Bytes *)bytes = json_to_bytes(value);
    return 0;
}

static int read_replacement(const char *place, json_t *value, void *context, Error *err)
{
    static const Field fields[] = {
        { "target", borrow_text, offsetof(Replacement, old_text), true },
        { "replacement", borrow_text, offsetof(Replacement, new_text), true },
        { "start_line", field_count, offsetof(Replacement, first_line), false },
        { "end_line", field_count, offsetof(Replacement, last_line), false },
        { "allow_multiple", field_switch, offsetof(Replacement, may_repeat), false },
        { 0 },
    };
    Change *change = context;

    return field_object(place, value, fields, ARRAY_PUSH(change->replacements, change->count), err);
}

static int read_replacements(const char *place, json_t *value, void *change, Error *err)
{
    if (json_array_size(value) > MAX_REPLACEMENTS)
        return field_refuse(place, "a list of at most 100", err);
    ((Change *)change)->texts = json_incref(value);
    return field_each(place, value, read_replacement, change, err);
}

Reply open_terminal_replace(HttpRequest *http)
{
    static const Field fields[] = {
        { "path", arguments_read_path, offsetof(Change, target.path), true },
        { "replacements", read_replacements, 0, true },
        { 0 },
    };
    AUTO(change_free) Change change = { 0 };
    const UserPath *target = &change.target;
    uint64_t bytes;
    Error err;

    if (open_from_body(http, fields, &change, &err) < 0 ||
        calls_replace_text(&target->session.ref, target->path, change.replacements, change.count,
                           &bytes, &err) < 0)
        return http_fail(http, &err);
    return answer_write(http, target, bytes);
}

Reply open_terminal_make_folder(HttpRequest *http)
{
    AUTO(user_path_free) UserPath target = { 0 };
    Error err;

    if (open_from_body(http, path_fields, &target, &err) < 0)
        return http_fail(http, &err);
    if (make_call(&target, CALL_MAKE_FOLDER, NULL, &err) < 0 &&
        (err.kind != ERROR_CONFLICT ||
         check_folder(&target.session, target.path, &(Error){ 0 }) < 0))
        return http_fail(http, &err);
    return answer_change(http, &target, json_pack("{ss}", "path", target.path));
}

/* Its files would go one by one, before the folder itself turned out to be a mount. */
static int check_removable(const UserPath *target, mode_t *ret_mode, Error *err)
{
    if (path_is_within(SANDBOX_HOME, target->path))
        return error_set(err, ERROR_INVALID, "the home folder can't be moved or deleted");
    return user_session_stat(&target->session, target->path, ret_mode, err);
}

typedef struct Move {
    UserPath source;
    char *destination;
} Move;

static void move_free(Move *move)
{
    user_path_free(&move->source);
    free(move->destination);
}

static int move_without_replacing(const UserPath *source, const char *destination, Error *err)
{
    mode_t mode;

    if (check_removable(source, &mode, err) < 0 ||
        user_session_probe(&source->session, destination, &mode, err) < 0)
        return error_return(err);
    if (mode)
        return error_set(err, ERROR_CONFLICT, "%.800s is there already", destination);
    return make_call(source, CALL_MOVE, destination, err);
}

Reply open_terminal_move(HttpRequest *http)
{
    static const Field fields[] = {
        { "source", arguments_read_path, offsetof(Move, source.path), true },
        { "destination", arguments_read_path, offsetof(Move, destination), true },
        { 0 },
    };
    AUTO(move_free) Move move = { 0 };
    Error err;

    if (open_from_body(http, fields, &move, &err) < 0)
        return http_fail(http, &err);

    AUTO_FREE char *destination = user_session_resolve(&move.source.session, move.destination);
    if (move_without_replacing(&move.source, destination, &err) < 0)
        return http_fail(http, &err);
    return answer_change(
        http, &move.source,
        json_pack("{ss ss}", "source", move.source.path, "destination", destination));
}

Reply open_terminal_delete(HttpRequest *http)
{
    AUTO(user_path_free) UserPath target = { 0 };
    mode_t mode;
    Error err;

    if (user_path_from_query(http, "path", false, &target, &err) < 0 ||
        check_removable(&target, &mode, &err) < 0 ||
        make_call(&target, CALL_REMOVE, NULL, &err) < 0)
        return http_fail(http, &err);
    return answer_change(
        http, &target,
        json_pack("{so ss}", "path", json_from_text(target.path), "type", type_of(mode)));
}
