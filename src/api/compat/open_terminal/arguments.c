#include "api/compat/open_terminal/arguments.h"

#include <string.h>

#include "base/alloc.h"

#define MAX_EXACT_COUNT 0x1p53

int arguments_text(HttpRequest *http, const char *name, const char **ret_text, Error *err)
{
    Bytes text = http_argument(http, name);

    if (strlen(text.data) != text.size)
        return error_set(err, ERROR_INVALID, "%s must not contain a NUL character", name);
    *ret_text = strcasecmp(text.data, "null") == 0 ? "" : text.data;
    return 0;
}

int arguments_number(HttpRequest *http, const char *name, double most, double *ret_number,
                     Error *err)
{
    const char *text;
    char *end;

    if (arguments_text(http, name, &text, err) < 0)
        return error_return(err);
    *ret_number = strtod(text, &end);
    if (*end || !(*ret_number >= 0 && *ret_number <= most))
        return error_set(err, ERROR_INVALID, "%s must be a number from 0 to %.0f", name, most);
    return 0;
}

int arguments_count(HttpRequest *http, const char *name, uint64_t *ret_count, Error *err)
{
    double number;

    if (arguments_number(http, name, MAX_EXACT_COUNT, &number, err) < 0 ||
        number != (double)(uint64_t)number)
        return field_refuse(name, "a whole number, not negative", err);
    *ret_count = (uint64_t)number;
    return 0;
}

static enum MHD_Result add_pair(void *pairs, enum MHD_ValueKind kind, const char *name,
                                const char *value)
{
    AUTO_FREE char *text = alloc_string(bytes_of(value).data);
    Bytes decoded = { text, MHD_http_unescape(text) };

    (void)kind;
    json_array_append_new(pairs, json_pack("[oo]", json_from_text(name), json_from_bytes(decoded)));
    return MHD_YES;
}

json_t *arguments_to_json(const HttpRequest *http)
{
    json_t *pairs = json_array();

    MHD_get_connection_values(http->connection, MHD_GET_ARGUMENT_KIND, add_pair, pairs);
    return pairs;
}

int arguments_read_path(const char *place, json_t *value, void *string, Error *err)
{
    return json_string_length(value) ? field_text(place, value, string, err)
                                     : field_refuse(place, "a path", err);
}

void user_path_free(UserPath *target)
{
    user_session_close(&target->session);
    free(target->path);
}

int user_path_open(const HttpRequest *http, UserPath *target, Error *err)
{
    if (user_session_open(http, &target->session, err) < 0)
        return error_return(err);

    AUTO_FREE char *given = target->path;
    target->path = user_session_resolve(&target->session, bytes_of(given).data);
    return 0;
}

int user_path_from_query(HttpRequest *http, const char *name, bool may_be_absent, UserPath *target,
                         Error *err)
{
    const char *given;

    if (arguments_text(http, name, &given, err) < 0)
        return error_return(err);

    /* Where a path is needed, "null" can only be a file's name. */
    target->path = alloc_string(may_be_absent ? given : http_argument(http, name).data);
    if (!*target->path && !may_be_absent)
        return error_set(err, ERROR_INVALID, "%s is required", name);
    return user_path_open(http, target, err);
}
