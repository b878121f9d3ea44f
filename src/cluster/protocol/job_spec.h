/* An ExecSpec on its way to a worker. Who asked, and what is expected, stay with the service. */
#pragma once

#include "cluster/protocol/blob_transfer.h"
#include "model/exec_spec.h"

/* What a worker is told beside the spec. */
typedef struct JobSpec {
    bool is_subrun;
    Sha256 digest;           /* of the inventory that the service has for its environment */
    StrList section_folders; /* that the service's config file gives to one tenant or another */
} JobSpec;

/*
 * `passed` names environment variables of this process that the run gets. `ret_blobs` has a zeroed
 * item for each input, which is filled in if the worker may ask for its bytes.
 */
int job_spec_write(Codec *codec, JobSpec *job_spec, const ExecSpec *spec, const StrList *passed,
                   BlobRef *ret_blobs, Error *err);

/*
 * The spec's Bytes last as long as the codec. An input that is yet to be found by its hash is a
 * stored one with no path. Free both, whether or not the codec has failed.
 */
void job_spec_read(Codec *codec, JobSpec *job_spec, ExecSpec *spec);
void job_spec_free(JobSpec *job_spec);
