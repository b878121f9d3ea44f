#include "http/router.h"

#include <string.h>

/* The path is still percent-encoded, so an encoded slash or NUL can't pass for anything. */
static bool matches(const Route *route, const char *path, Id *ret_id)
{
    Bytes wanted = bytes_of(route->path);
    Bytes given = bytes_of(path);

    if (given.size == 0 || path[given.size - 1] == '/')
        return strcmp(path, route->path) == 0;
    while (wanted.size && given.size) {
        Bytes pattern = bytes_split(&wanted, '/');
        AUTO_FREE char *part = bytes_to_string(bytes_split(&given, '/'));
        if (bytes_equal(pattern, "REST"))
            return true;
        if (bytes_equal(pattern, "ID")
                ? !id_parse(part, ret_id)
                : !bytes_equal(pattern, "NAME") && !bytes_equal(pattern, part))
            return false;
    }
    return wanted.size == 0 && given.size == 0;
}

const Route *router_find(const RouteTable *table, const char *method, const char *path, Id *ret_id)
{
    for (const Route *route = table->rows; route < table->rows + table->count; route++)
        if (bytes_equal_any(bytes_of(route->method), WORDS(method, "*")) &&
            matches(route, path, ret_id))
            return route;
    return NULL;
}

char *router_methods(const RouteTable *table, const char *path)
{
    Buffer methods = { 0 };
    Id id;

    for (const Route *route = table->rows; route < table->rows + table->count; route++)
        if (matches(route, path, &id))
            buffer_printf(&methods, "%s%s", methods.size ? ", " : "", route->method);
    return buffer_take(&methods);
}
