/* Sends a file over a channel, in chunks. Both ends know its size and hash beforehand. */
#pragma once

#include "cluster/protocol/rpc.h"

typedef struct BlobRef {
    uint64_t bytes;
    Sha256 sha256;
} BlobRef;

void codec_blob(Codec *codec, BlobRef *blob, uint64_t max_bytes);

/* Like system calls, this returns -1 and leaves the cause in errno. */
int blob_of_file(int fd, BlobRef *ret_blob);

/*
 * Sends the blob's bytes from `fd`, or from `content` if that is -1. A cancel or a failure to
 * read is passed on in place of the rest. This fails only if the channel has ended.
 */
int blob_send(Channel *channel, const BlobRef *blob, int fd, Bytes content, const Cancel *cancel,
              Error *err);

/* Only ERROR_INTERRUPTED and ERROR_CLUSTER_PROTOCOL leave the two ends out of sync. */
int blob_receive(Channel *channel, const BlobRef *blob, int to_fd, Error *err);
