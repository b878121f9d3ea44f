/* An ExecSpec on its way to a worker. Who asked, and what is expected, stay with the service. */
#pragma once

#include "cluster/protocol/blob_transfer.h"
#include "model/exec_spec.h"

/* What a worker is told beside the spec. */
typedef struct Commission {
    bool is_errand;
    Sha256 digest;           /* of the inventory that the service has for its environment */
    StrList section_folders; /* that the service's config file gives to one tenant or another */
} Commission;

/*
 * `passed` names variables of this process that the run gets. `ret_parcels` has a zeroed place for
 * each input, which is filled in if the worker may ask for its bytes.
 */
int commission_write(Wire *wire, Commission *commission, const ExecSpec *spec,
                     const StrList *passed, Parcel *ret_parcels, Error *err);

/*
 * The spec's Bytes last as long as the wire. An input that is yet to be found by its hash is a
 * stored one with no path. Free both, whether or not the wire has failed.
 */
void commission_read(Wire *wire, Commission *commission, ExecSpec *spec);
void commission_free(Commission *commission);
