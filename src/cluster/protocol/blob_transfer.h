/* A file on a line. Both ends know its size and its hash beforehand. */
#pragma once

#include "cluster/protocol/rpc.h"

typedef struct Parcel {
    uint64_t bytes;
    Sha256 sha256;
} Parcel;

void carry_parcel(Wire *wire, Parcel *parcel, uint64_t max_bytes);

/* Like system calls, this returns -1 and leaves the cause in errno. */
int parcel_of_file(int fd, Parcel *ret_parcel);

/*
 * Sends the parcel's bytes from `fd`, or from `content` if that is -1. A cancel or a failure to
 * read is passed on in place of the rest. This fails only if the line has ended.
 */
int transfer_send(Line *line, const Parcel *parcel, int fd, Bytes content, const Cancel *cancel,
                  Error *err);

/* After any failure but ERROR_INTERRUPTED and ERROR_CLUSTER_PROTOCOL, the two ends still agree on
 * what comes next. */
int transfer_receive(Line *line, const Parcel *parcel, int to_fd, Error *err);
