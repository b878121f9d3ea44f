/* The audit log's hash chain, which shows that no finished record has been changed or removed. */
#pragma once

#include "base/strlist.h"
#include "store/store.h"

typedef struct Audit {
    uint64_t records;
    uint64_t trimmed; /* before the anchor */
    uint64_t expired; /* whose content is gone */
    Sha256 head;
    StrList faults; /* the first few */
    uint64_t fault_count;
} Audit;

/* A broken chain is a fault, not an error. So is an `earlier_head`, unless NULL, that it lacks. */
int store_verify(Store *store, const char *earlier_head, Audit *audit, Error *err);
void audit_free(Audit *audit);
