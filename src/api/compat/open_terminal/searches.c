/* The calls that walk through a user's folders, which a script does in the sandbox. */
#include <string.h>

#include "api/compat/open_terminal/arguments.h"
#include "api/compat/open_terminal/routes.h"
#include "api/compat/open_terminal/script.h"
#include "base/alloc.h"
#include "base/path.h"
#include "sandbox/layout.h"

#define MAX_FINDINGS_BYTES MIB(4)

enum { SEARCH_TIMEOUT_MS = 30000, ARCHIVE_TIMEOUT_MS = 240000, MAX_ARCHIVED_PATHS = 1000 };

static const char *const skill_folders[] = {
    SANDBOX_HOME "/.agents/skills",
    SANDBOX_HOME "/.cptr/skills",
    SANDBOX_HOME "/.claude/skills",
    SANDBOX_HOME "/.codex/skills",
};

/* What the script prints is passed on as it is, and not parsed here. */
static Reply answer_with_findings(HttpRequest *http, const UserSession *session, const char *name,
                                  const char *const *arguments)
{
    Script script = { name, arguments, SEARCH_TIMEOUT_MS, MAX_FINDINGS_BYTES };
    Error err;

    if (script_run(http, session, &script, &err) < 0)
        return http_fail(http, &err);
    return http_send(http, MHD_HTTP_OK, script_response(http), "application/json");
}

static Reply search(HttpRequest *http, const char *kind)
{
    AUTO(user_path_free) UserPath top = { 0 };
    AUTO_FREE char *query = json_to_line(arguments_to_json(http));
    Error err;

    if (user_path_from_query(http, "path", true, &top, &err) < 0)
        return http_fail(http, &err);
    return answer_with_findings(http, &top.session, "open_terminal/search.py",
                                WORDS(kind, top.path, query));
}

Reply open_terminal_grep(HttpRequest *http)
{
    return search(http, "grep");
}

Reply open_terminal_glob(HttpRequest *http)
{
    return search(http, "glob");
}

Reply open_terminal_match(HttpRequest *http)
{
    return search(http, "matches");
}

/* Open WebUI asks for the list at each turn of a chat, so a user with no skills costs no process.
 */
static Reply find_skills(HttpRequest *http, const char *name)
{
    AUTO(user_session_close) UserSession session = { 0 };
    AUTO(strlist_free) StrList arguments = { 0 };
    Error err;

    if (user_session_open(http, &session, &err) < 0)
        return http_fail(http, &err);
    strlist_add(&arguments, name);
    for (size_t i = 0; i < ARRAY_SIZE(skill_folders); i++) {
        mode_t mode;
        if (user_session_probe(&session, skill_folders[i], &mode, &err) < 0)
            return http_fail(http, &err);
        if (S_ISDIR(mode))
            strlist_add(&arguments, skill_folders[i]);
    }
    if (arguments.count == 1 && !*name)
        return http_send_json(http, MHD_HTTP_OK, json_array());
    return answer_with_findings(http, &session, "open_terminal/skills.py",
                                (const char *const *)arguments.items);
}

Reply open_terminal_list_skills(HttpRequest *http)
{
    return find_skills(http, "");
}

Reply open_terminal_read_skill(HttpRequest *http)
{
    const char *name;
    Error err;

    if (arguments_text(http, "name", &name, &err) < 0)
        return http_fail(http, &err);
    return *name ? find_skills(http, name)
                 : http_refuse(http, MHD_HTTP_BAD_REQUEST, "name is required");
}

static int read_paths(const char *place, json_t *value, void *paths, Error *err)
{
    if (!json_array_size(value) || json_array_size(value) > MAX_ARCHIVED_PATHS)
        return field_refuse(place, "a list of 1 to 1000 paths", err);
    return field_list(place, value, paths, err);
}

Reply open_terminal_archive(HttpRequest *http)
{
    static const Field fields[] = { { "paths", read_paths, 0, true }, { 0 } };
    AUTO(user_session_close) UserSession session = { 0 };
    AUTO(strlist_free) StrList given = { 0 };
    AUTO(strlist_free) StrList paths = { 0 };
    Error err;

    if (http_read_fields(http, fields, &given, &err) < 0 ||
        user_session_open(http, &session, &err) < 0)
        return http_fail(http, &err);
    for (size_t i = 0; i < given.count; i++)
        strlist_adopt(&paths, user_session_resolve(&session, given.items[i]));

    Script script = { "open_terminal/archive.py", (const char *const *)paths.items,
                      ARCHIVE_TIMEOUT_MS, MAX_UPLOAD_BYTES };
    if (script_run(http, &session, &script, &err) < 0)
        return http_fail(http, &err);

    AUTO_FREE char *name =
        alloc_printf("%s.zip", paths.count == 1 ? path_base(paths.items[0]) : "download");
    struct MHD_Response *response = script_response(http);
    if (response)
        http_mark_as_attachment(response, name);
    return http_send(http, MHD_HTTP_OK, response, "application/zip");
}
