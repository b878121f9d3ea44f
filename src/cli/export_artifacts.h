/* Copies a run's artifacts into the user's folder. The run chose their names, so it trusts none. */
#pragma once

#include "base/strlist.h"
#include "model/result.h"
#include "store/files.h"

typedef struct Export {
    const char *folder; /* made if there is anything to put in it */
    bool overwrite;     /* if not, a new file that differs from the old one gets a number */
    StrList paths;      /* where each artifact went */
    StrList kept;       /* the files that were in the way */
} Export;

/* The charts that it showed too. */
int export_artifacts(Export *export, const Store *store, const Outputs *outputs, Error *err);
void export_free(Export *export);
