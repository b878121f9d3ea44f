#include "model/workspace_snapshot.h"

#include <string.h>

#include "base/alloc.h"

FileEntry *snapshot_add(WorkspaceSnapshot *snapshot, const char *path, const struct stat *st)
{
    FileEntry *entry = ARRAY_PUSH(snapshot->items, snapshot->count);

    *entry = (FileEntry){ alloc_string(path), (uint64_t)st->st_size, .changed = st->st_ctim };
    return entry;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const FileEntry *)a)->path, ((const FileEntry *)b)->path);
}

void snapshot_close(WorkspaceSnapshot *snapshot)
{
    if (snapshot->count)
        qsort(snapshot->items, snapshot->count, sizeof(FileEntry), compare_paths);
    snapshot->is_whole = true;
}

const FileEntry *snapshot_find(const WorkspaceSnapshot *snapshot, const char *path)
{
    FileEntry wanted = { .path = (char *)path };

    if (snapshot->count == 0)
        return NULL;
    return bsearch(&wanted, snapshot->items, snapshot->count, sizeof(wanted), compare_paths);
}

void file_entry_set_artifact(FileEntry *entry, const StoredFile *artifact)
{
    entry->artifact = *artifact;
    entry->artifact.name = alloc_string(artifact->name);
    entry->artifact.media_type = alloc_string(artifact->media_type);
}

StoredFiles snapshot_artifacts(const WorkspaceSnapshot *snapshot)
{
    StoredFiles files = { 0 };

    for (size_t i = 0; i < snapshot->count; i++)
        if (snapshot->items[i].artifact.name)
            *ARRAY_PUSH(files.items, files.count) = snapshot->items[i].artifact;
    return files;
}

void snapshot_free(WorkspaceSnapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        free(snapshot->items[i].path);
        stored_file_free(&snapshot->items[i].artifact);
    }
    free(snapshot->items);
    *snapshot = (WorkspaceSnapshot){ 0 };
}
