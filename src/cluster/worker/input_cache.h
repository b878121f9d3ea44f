/*
 * The inputs that a worker has been sent, by tenant and hash. No tenant's run can find another's.
 * They are files of the worker's sink, which `folder` shares a disk with.
 */
#pragma once

#include "cluster/protocol/blob_transfer.h"
#include "model/file_sink.h"

typedef struct Cache Cache;

/* It stays while it is pinned, even if its tenant then has more than the bound. */
typedef struct Cached Cached;

Cache *cache_new(const FileSink *sink, const char *folder, uint64_t tenant_bytes);
void cache_free(Cache *cache);

/* Both pin what they give. The first may give NULL, and the second takes the file over. */
Cached *cache_find(Cache *cache, const char *tenant, const BlobRef *blob);
Cached *cache_add(Cache *cache, const char *tenant, const BlobRef *blob, const Id *file);
void cache_unpin(Cache *cache, Cached *cached);

/* In a new string. */
char *cache_path(Cache *cache, const Cached *cached);

/* Removes the oldest files, of whatever tenant, until the disk has so many bytes free and more. */
void cache_make_room(Cache *cache, uint64_t bytes);

/* Removes what has not been used for ten minutes, or fills the disk. */
void cache_expire(Cache *cache);
uint64_t cache_bytes(Cache *cache);
