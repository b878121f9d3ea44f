/*
 * A run's outputs on their way from a worker to the service. The worker has scanned the files, and
 * the service scans them again, under ids of its own.
 */
#pragma once

#include "artifact/collect.h"
#include "cluster/protocol/blob_transfer.h"

/* The body of COLLECT. */
typedef struct CollectRequest {
    ScanPolicy policy;
    WorkspaceSnapshot before;
} CollectRequest;

void collect_request_write(Codec *codec, const Collection *collection);
void codec_collect_request(Codec *codec, CollectRequest *request);
void collect_request_free(CollectRequest *request);

/* Sends OUTPUTS and its files. After a failure the channel is of no more use. */
int outputs_send(Channel *channel, const FileSink *sink, Outputs *outputs, Error *err);

/* Reads that message, and takes the files that follow it. Likewise. */
int outputs_receive(Channel *channel, RpcMessage *rpc, const char *temp_folder,
                    const Collection *collection, Outputs *outputs, Error *err);

/* The message alone. A reader's files have only names, sizes and hashes. */
void codec_outputs(Codec *codec, Outputs *outputs, const Limits *limits);
