#include "base/path.h"

#include <limits.h>
#include <string.h>

#include "base/alloc.h"
#include "base/utf8.h"

enum {
    MAX_NAME_BYTES = 1024,
    MAX_NAME_DEPTH = 32,
};

bool path_is_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);

    return strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path)
{
    const char *base = path_base(path);
    const char *dot = strrchr(base, '.');

    return dot && dot != base ? dot + 1 : "";
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return alloc_string(".");
    return alloc_substring(path, slash == path ? 1 : (size_t)(slash - path));
}

char *path_resolve(const char *folder, const char *path)
{
    AUTO_FREE char *joined = alloc_printf("%s/%s", *path == '/' ? "" : folder, path);
    Buffer out = { 0 };

    for (Bytes rest = bytes_of(joined); rest.size;) {
        Bytes part = bytes_split(&rest, '/');
        if (bytes_equal(part, "..")) {
            while (out.size && out.data[--out.size] != '/') {
            }
        } else if (part.size && !bytes_equal(part, ".")) {
            buffer_append(&out, bytes_of("/"));
            buffer_append(&out, part);
        }
    }
    buffer_append(&out, bytes_of(out.size ? "" : "/"));
    return buffer_take(&out);
}

const char *path_name_problem(const char *name)
{
    Bytes rest = bytes_of(name);

    if (rest.size == 0)
        return "is empty";
    if (rest.size > MAX_NAME_BYTES)
        return "is longer than 1024 bytes";
    if (!utf8_is_printable(rest))
        return "has a control character or is not UTF-8";
    if (*name == '/')
        return "is an absolute path";
    if (name[rest.size - 1] == '/')
        return "ends with a slash";

    for (int depth = 1; rest.size; depth++) {
        Bytes part = bytes_split(&rest, '/');
        if (part.size == 0 || bytes_equal(part, ".") || bytes_equal(part, ".."))
            return "has an empty, \".\" or \"..\" part";
        if (part.size > NAME_MAX)
            return "has a part longer than 255 bytes";
        if (depth > MAX_NAME_DEPTH)
            return "is more than 32 folders deep";
    }
    return NULL;
}
