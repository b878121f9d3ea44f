/* As much of a request as a worker needs. Who asked, and what is expected, stay with the service.
 */
#pragma once

#include "cluster/transfer.h"

/* Before a name, it stands for the copy of an input that a session has. */
#define SESSION_COPY "session:"

typedef enum Source {
    SOURCE_LETTER, /* the input's content is in the commission */
    SOURCE_PARCEL, /* the worker has it, or must ask for it */
    SOURCE_URL,
    SOURCE_SESSION,
} Source;

typedef struct Provision {
    Source source;
    Parcel parcel;
    bool is_copied;   /* and not mounted */
    bool is_returned; /* what is fetched from its URL */
} Provision;

typedef struct Commission {
    RunRequest request;
    Provision *provisions; /* one for each input */
    size_t provision_count;
    NetworkTerms network;
    StrList section_folders; /* that the service's config file gives to one tenant or another */
    bool is_errand;
    Limits berth_limits; /* those of its session, if it is a step */
    Sha256 digest;       /* of the inventory that the service has for its environment */
} Commission;

/*
 * Writes a commission that borrows its request, and fills in its provisions, which the caller
 * frees. `passed` names variables of this process that the run gets.
 */
int commission_write(Wire *wire, Commission *commission, const StrList *passed, Error *err);

/* Free the commission whether or not the wire has failed. */
void commission_read(Wire *wire, Commission *commission);
void commission_free(Commission *commission);
