/*
 * A copy of what packages have installed in /etc, which programs such as R and Java can't start
 * without. Each file is checked as it is copied, so nothing that is written to the host's /etc
 * afterwards can reach a sandbox. It must be one that dpkg.h visits, have its recorded MD5, and be
 * a regular file that any user can reach and read. Where the package has its own copy in /usr, that
 * one is taken. Cloche's files in runtime/etc take precedence.
 *
 * With namespaces the copy costs one mount. With Landlock each launcher links or copies the files,
 * which adds to every `cloche run` but not to a service's runs.
 */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

typedef struct EtcSources {
    const char *install_folder;
    const StrList *hidden; /* real paths, within which nothing is copied */
} EtcSources;

/* All zeroes is none. */
typedef struct PackagedEtc {
    char *folder;
    int hold_fd; /* keeps the folder from being removed when a newer one is made */
} PackagedEtc;

/* Finds the current copy in `cache`, or makes it. */
int packaged_etc_open(const char *cache, const EtcSources *sources, PackagedEtc *ret_etc,
                      Error *err);
void packaged_etc_close(PackagedEtc *etc);
