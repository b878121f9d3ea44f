#include "model/workspace_snapshot.h"

#include <string.h>

#include "base/alloc.h"

Holding *holdings_add(Holdings *holdings, const char *path, const struct stat *st)
{
    Holding *holding = ARRAY_PUSH(holdings->items, holdings->count);

    *holding = (Holding){ alloc_string(path), (uint64_t)st->st_size, .changed = st->st_ctim };
    return holding;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const Holding *)a)->path, ((const Holding *)b)->path);
}

void holdings_close(Holdings *holdings)
{
    if (holdings->count)
        qsort(holdings->items, holdings->count, sizeof(Holding), compare_paths);
    holdings->is_whole = true;
}

const Holding *holdings_find(const Holdings *holdings, const char *path)
{
    Holding wanted = { .path = (char *)path };

    return holdings->count
               ? bsearch(&wanted, holdings->items, holdings->count, sizeof(Holding), compare_paths)
               : NULL;
}

void holding_set_artifact(Holding *holding, const StoredFile *artifact)
{
    holding->artifact = *artifact;
    holding->artifact.name = alloc_string(artifact->name);
    holding->artifact.media_type = alloc_string(artifact->media_type);
}

bool holdings_look_alike(const Holding *a, const Holding *b)
{
    return a->bytes == b->bytes && a->changed.tv_sec == b->changed.tv_sec &&
           a->changed.tv_nsec == b->changed.tv_nsec;
}

StoredFiles holdings_artifacts(const Holdings *holdings)
{
    StoredFiles files = { 0 };

    for (size_t i = 0; i < holdings->count; i++)
        if (holdings->items[i].artifact.name)
            *ARRAY_PUSH(files.items, files.count) = holdings->items[i].artifact;
    return files;
}

void holdings_free(Holdings *holdings)
{
    for (size_t i = 0; i < holdings->count; i++) {
        free(holdings->items[i].path);
        stored_file_free(&holdings->items[i].artifact);
    }
    free(holdings->items);
    *holdings = (Holdings){ 0 };
}
