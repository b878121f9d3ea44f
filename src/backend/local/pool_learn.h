/*
 * From what a run had to import by itself, to the zygote that is to spare the next run that. That
 * includes what a library imports when it is called, such as openpyxl for to_excel(). Scripts with
 * the same third-party packages share a zygote, whatever submodules and standard modules they use.
 */
#pragma once

#include "backend/local/pool_bucket.h"

/* The installed modules in a run's report, which has a name on each line and may be forged. */
StrList pool_learn_read_report(const ModuleIndex *index, Bytes report);

typedef struct Lesson {
    const SandboxFactory *factory;
    const WarmKey *request;
    const WarmKey *served; /* the key of the zygote that the run had */
    StrList imported;
} Lesson;

/* With the pool's lock held. Returns whether a zygote is now due to be loaded. */
bool pool_learn_apply(PoolBuckets *buckets, const Lesson *lesson);
