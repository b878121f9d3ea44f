#include "api/compat/open_terminal/user_session.h"

#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "sandbox/layout.h"
#include "session/control.h"
#include "session/named_session.h"

enum { MAX_REMEMBERED_CHATS = 64 };

static int read_header(const HttpRequest *http, const char *name, const char **ret_value,
                       Error *err)
{
    *ret_value = bytes_of(http_header(http, name)).data;
    return request_check_label(name, bytes_of(*ret_value), err);
}

/* A tenant's name has no line end in it, so no two pairs give one alias. */
static SessionOptions options_for(const HttpRequest *http, const char *user)
{
    SessionOptions options = session_options_new();

    http_set_caller(http, &options.request);
    options.request.language = LANGUAGE_BASH;
    options.request.user = alloc_string(user);
    options.request.limits.sandbox.cpu_ms = LIMIT_HIGHEST;
    options.on_idle = ON_IDLE_PAUSE;
    options.follows_defaults = true;
    options.alias = alloc_printf("open-terminal/%s\n%s", http->tenant, user);
    options.attachment = json_pack("{s{}}", "chat_folders");
    return options;
}

int user_session_open(const HttpRequest *http, UserSession *ret_session, Error *err)
{
    AUTO(session_entry_free) SessionEntry entry = { 0 };
    const char *user;
    const char *chat;

    if (http_check_open(http, err) < 0 || read_header(http, "X-User-Id", &user, err) < 0 ||
        read_header(http, "X-Session-Id", &chat, err) < 0)
        return error_return(err);
    if (!*user)
        return error_set(err, ERROR_INVALID,
                         "X-User-Id must say whose files are meant. Open WebUI sends it for a "
                         "connection that is made in its admin settings.");

    AUTO(session_options_free) SessionOptions options = options_for(http, user);
    if (named_session_open(http->sessions, &options, &entry, err) < 0)
        return error_return(err);

    const char *folder = json_text_at(json_object_get(entry.attachment, "chat_folders"), chat);
    *ret_session = (UserSession){ http_session(http, &entry.id), chat,
                                  alloc_string(folder ? folder : SANDBOX_HOME) };
    return 0;
}

void user_session_close(UserSession *session)
{
    free(session->folder);
}

/* An object keeps its keys in the order of their adding, so the first is the longest unchanged. */
static int remember_folder(void *context, json_t *attachment, Error *err)
{
    const UserSession *moved = context;
    json_t *folders = json_object_get(attachment, "chat_folders");

    (void)err;
    json_object_del(folders, moved->chat);
    if (strcmp(moved->folder, SANDBOX_HOME) != 0)
        json_object_set_new(folders, moved->chat, json_from_text(moved->folder));
    if (json_object_size(folders) > MAX_REMEMBERED_CHATS)
        json_object_del(folders, json_object_iter_key(json_object_iter(folders)));
    return 0;
}

int user_session_set_folder(const UserSession *session, const char *folder, Error *err)
{
    UserSession moved = { .chat = session->chat, .folder = (char *)folder };

    return *session->chat ? control_edit_attachment(&session->ref, remember_folder, &moved, err)
                          : 0;
}

/* Models like to write /home/user, which the file browser would not know for the same folder. */
char *user_session_resolve(const UserSession *session, const char *path)
{
    for (const char *const *home = WORDS("~", SANDBOX_SESSION_HOME); *home; home++) {
        if (path_is_within(path, *home)) {
            const char *rest = path + strlen(*home);
            return path_resolve(SANDBOX_HOME, rest + strspn(rest, "/"));
        }
    }
    return path_resolve(session->folder, path);
}

int user_session_stat(const UserSession *session, const char *path, mode_t *ret_mode, Error *err)
{
    AUTO(call_reply_free) CallReply reply = { 0 };
    FileInfo info;

    if (calls_make(&session->ref, &(SessionCall){ CALL_LIST, .path = bytes_of(path) }, &reply,
                   err) < 0)
        return error_return(err);

    Bytes listing = buffer_bytes(&reply.data);
    if (!file_info_take(&listing, &info))
        return error_set(err, ERROR_PROTOCOL, "the session's answer is malformed");
    *ret_mode = info.final_mode ? info.final_mode : info.mode;
    return 0;
}

int user_session_probe(const UserSession *session, const char *path, mode_t *ret_mode, Error *err)
{
    *ret_mode = 0;
    if (user_session_stat(session, path, ret_mode, err) == 0)
        return 1;
    return err->kind == ERROR_NOT_FOUND || (err->kind == ERROR_INVALID && err->cause == ENOTDIR)
               ? 0
               : error_return(err);
}
