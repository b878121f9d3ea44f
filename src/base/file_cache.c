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

void file_cache_stamp(Buffer *stamp, const char *path)
{
    struct stat st;

    if (path && stat(path, &st) == 0)
        buffer_printf(stamp, "%llu.%lld.%lld.%ld", (unsigned long long)st.st_ino,
                      (long long)st.st_size, (long long)st.st_mtim.tv_sec, st.st_mtim.tv_nsec);
    buffer_append(stamp, bytes_of(";"));
}

FileCache file_cache_open(const char *folder, const StrList *key_parts)
{
    AUTO(buffer_free) Buffer key = { 0 };

    buffer_printf(&key, "%s ", CLOCHE_VERSION); /* another might answer otherwise */
    strlist_pack(key_parts, &key);
    return (FileCache){
        !folder ? NULL : alloc_printf("%s/memo-%.32s", folder, sha256_of(buffer_bytes(&key)).text),
        .began_ms = clock_unix_ms()
    };
}

void file_cache_free(FileCache *cache)
{
    free(cache->path);
    strlist_free(&cache->sources);
}

static Sha256 checksum(const StrList *sources, Bytes answer)
{
    AUTO(buffer_free) Buffer all = { 0 };

    for (size_t i = 0; i < sources->count; i++)
        file_cache_stamp(&all, sources->items[i]);
    buffer_append(&all, answer);
    return sha256_of(buffer_bytes(&all));
}

bool file_cache_read(const FileCache *cache, Buffer *answer)
{
    AUTO(buffer_free) Buffer file = { 0 };
    AUTO(strlist_free) StrList sources = { 0 };

    if (!cache->path || file_read(AT_FDCWD, cache->path, MIB(16), &file) < 0)
        return false;

    Bytes rest = buffer_bytes(&file);
    Bytes saved_checksum = bytes_split(&rest, '\0');
    if (!strlist_unpack(&rest, &sources) ||
        !bytes_equal(saved_checksum, checksum(&sources, rest).text))
        return false;
    buffer_append(answer, rest);
    return true;
}

static bool has_settled(const FileCache *cache)
{
    struct stat st;

    for (size_t i = 0; i < cache->sources.count; i++)
        if (stat(cache->sources.items[i], &st) == 0 &&
            (uint64_t)st.st_ctim.tv_sec * 1000 + SETTLING_MS > cache->began_ms)
            return false;
    return true;
}

void file_cache_write(FileCache *cache, Bytes answer)
{
    if (!cache->path)
        return;

    AUTO_FREE char *temp_path = alloc_printf("%s.%s", cache->path, id_new().text);
    AUTO(buffer_free) Buffer file = { 0 };

    /* In this order, a change after the checksum is made can't go unnoticed by both. */
    buffer_printf(&file, "%s%c", checksum(&cache->sources, answer).text, '\0');
    if (!has_settled(cache))
        return;

    strlist_pack(&cache->sources, &file);
    buffer_append(&file, answer);

    if (file_create_with(AT_FDCWD, temp_path, 0600, buffer_bytes(&file)) < 0 ||
        rename(temp_path, cache->path) < 0)
        unlink(temp_path);
}
