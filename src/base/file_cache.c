#include "base/file_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/id.h"

#include "base/quantity.h"
#include "base/sha256.h"

/* A file that changed this lately may change again without its times showing it. */
enum { SETTLING_MS = 2000 };

void memo_stamp(Buffer *stamp, const char *path)
{
    struct stat st;

    if (path && stat(path, &st) == 0)
        buffer_printf(stamp, "%llu.%lld.%lld.%ld", (unsigned long long)st.st_ino,
                      (long long)st.st_size, (long long)st.st_mtim.tv_sec, st.st_mtim.tv_nsec);
    buffer_append(stamp, bytes_of(";"));
}

Memo memo_open(const char *folder, const StrList *question)
{
    AUTO(buffer_free) Buffer key = { 0 };

    buffer_printf(&key, "%s ", CLOCHE_VERSION); /* another might answer otherwise */
    strlist_pack(question, &key);
    return (Memo){ !folder
                       ? NULL
                       : alloc_printf("%s/memo-%.32s", folder, sha256_of(buffer_bytes(&key)).text),
                   .began_ms = clock_unix_ms() };
}

void memo_free(Memo *memo)
{
    free(memo->path);
    strlist_free(&memo->sources);
}

static Sha256 seal(const StrList *sources, Bytes answer)
{
    AUTO(buffer_free) Buffer all = { 0 };

    for (size_t i = 0; i < sources->count; i++)
        memo_stamp(&all, sources->items[i]);
    buffer_append(&all, answer);
    return sha256_of(buffer_bytes(&all));
}

bool memo_recall(const Memo *memo, Buffer *answer)
{
    AUTO(buffer_free) Buffer file = { 0 };
    AUTO(strlist_free) StrList sources = { 0 };

    if (!memo->path || file_read(AT_FDCWD, memo->path, MIB(16), &file) < 0)
        return false;

    Bytes rest = buffer_bytes(&file);
    Bytes sealed = bytes_split(&rest, '\0');
    if (!strlist_unpack(&rest, &sources) || !bytes_equal(sealed, seal(&sources, rest).text))
        return false;
    buffer_append(answer, rest);
    return true;
}

static bool has_settled(const Memo *memo)
{
    struct stat st;

    for (size_t i = 0; i < memo->sources.count; i++)
        if (stat(memo->sources.items[i], &st) == 0 &&
            (uint64_t)st.st_ctim.tv_sec * 1000 + SETTLING_MS > memo->began_ms)
            return false;
    return true;
}

void memo_keep(Memo *memo, Bytes answer)
{
    if (!memo->path)
        return;

    AUTO_FREE char *draft = alloc_printf("%s.%s", memo->path, id_new().text);
    AUTO(buffer_free) Buffer file = { 0 };

    /* In this order, a change after the seal is made can't go unnoticed by both. */
    buffer_printf(&file, "%s%c", seal(&memo->sources, answer).text, '\0');
    if (!has_settled(memo))
        return;

    strlist_pack(&memo->sources, &file);
    buffer_append(&file, answer);

    if (file_create_with(AT_FDCWD, draft, 0600, buffer_bytes(&file)) < 0 ||
        rename(draft, memo->path) < 0)
        unlink(draft);
}
