/* POST /files/upload: a form with one file, which is read whole before an old one is touched. */
#include "api/compat/open_terminal/arguments.h"
#include "api/compat/open_terminal/routes.h"
#include "api/session_file_transfer.h"
#include "base/alloc.h"
#include "base/path.h"
#include "http/form_files.h"
#include "session/control.h"

/* Only the last part of its name counts. */
static int take_name(const FormFiles *files, const char **ret_name, Error *err)
{
    if (files->count > 1)
        return error_set(err, ERROR_INVALID, "the form may have only one file");
    *ret_name = path_base(files->items->name);

    const char *problem = path_name_problem(*ret_name);
    return problem ? error_set(err, ERROR_INVALID, "the file's name %s", problem) : 0;
}

Reply open_terminal_upload(HttpRequest *http)
{
    AUTO(form_files_free) FormFiles files = { .content = large_body_beside(&http->large_body) };
    AUTO(user_path_free) UserPath folder = { 0 };
    const char *name;
    Error err;

    if (user_path_from_query(http, "directory", true, &folder, &err) < 0 ||
        form_files_read(&files, http, &err) < 0 || take_name(&files, &name, &err) < 0)
        return http_fail(http, &err);

    AUTO_FREE char *path = path_resolve(folder.path, name);
    if (session_file_upload(&folder.session.ref, path, &files.content, 0, files.content.size,
                            &err) < 0)
        return http_fail(http, &err);
    control_save_soon(&folder.session.ref);
    return http_send_json(
        http, MHD_HTTP_OK,
        json_pack("{so sI}", "path", json_from_text(path), "size", (json_int_t)files.content.size));
}
