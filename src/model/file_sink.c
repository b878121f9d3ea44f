#include "model/file_sink.h"

#include <fcntl.h>
#include <string.h>

int file_sink_open(const FileSink *sink, const Id *id)
{
    AUTO_FREE char *path = sink->path(sink->context, id);

    return open(path, O_RDONLY | O_CLOEXEC);
}

bool file_sink_has(const FileSink *sink, const Id *id)
{
    AUTO_CLOSE int fd = file_sink_open(sink, id);

    return fd >= 0;
}

const StoredFile *stored_files_find(const StoredFiles *list, const char *name)
{
    for (size_t i = 0; name && i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

void stored_file_free(StoredFile *file)
{
    free(file->name);
    free(file->media_type);
    free(file->user);
    *file = (StoredFile){ 0 };
}

void stored_files_free(StoredFiles *list)
{
    for (size_t i = 0; i < list->count; i++)
        stored_file_free(&list->items[i]);
    free(list->items);
    *list = (StoredFiles){ 0 };
}
