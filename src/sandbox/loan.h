/*
 * Gives a sandbox a large file without copying it, as a read-only mount of that one file.
 *
 * Making a mount takes a right that Cloche may not have. So the launcher's executable is started
 * for the purpose, makes one in namespaces of its own, hands it over and exits.
 */
#pragma once

#include "base/error.h"

/* Fails if the file is not `fd`'s, or if a sandbox's user could not read it. */
int loan_request(const char *install_folder, const char *path, int fd, int *ret_mount_fd,
                 Error *err);
