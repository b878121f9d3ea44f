/*
 * cloche-launcher: the only program that makes a user namespace. It has one thread and an empty
 * environment, so nothing of the service can leak into what it forks. When its sandboxes and
 * Cloche are gone, it removes the cgroups.
 *
 * Its arguments are pairs: isolation MODE, install FOLDER, files FOLDER, expose PATH, hide PATH,
 * mount TARGET=SOURCE, command NAME=PATH, zygotes no and cgroup PATH. With only mount-helper, it
 * does as sandbox/host/bind_input.h says.
 */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "sandbox/cgroup/root.h"
#include "sandbox/isolation_helpers.h"
#include "sandbox/mount.h"

typedef struct Setup {
    RootSpec root;
    StrList cgroups;
    const char *files;
    unsigned mode;
} Setup;

static bool parse_arguments(int argc, char **argv, Setup *setup)
{
    for (int i = 1; i + 1 < argc; i += 2) {
        if (strcmp(argv[i], "install") == 0)
            setup->root.install_folder = argv[i + 1];
        else if (strcmp(argv[i], "expose") == 0)
            strlist_add(&setup->root.exposed, argv[i + 1]);
        else if (strcmp(argv[i], "mount") == 0)
            strlist_add(&setup->root.mounts, argv[i + 1]);
        else if (strcmp(argv[i], "hide") == 0)
            strlist_add(&setup->root.hidden, argv[i + 1]);
        else if (strcmp(argv[i], "command") == 0)
            strlist_add(&setup->root.commands, argv[i + 1]);
        else if (strcmp(argv[i], "zygotes") == 0)
            setup->root.is_cold = strcmp(argv[i + 1], "no") == 0;
        else if (strcmp(argv[i], "cgroup") == 0)
            strlist_add(&setup->cgroups, argv[i + 1]);
        else if (strcmp(argv[i], "files") == 0)
            setup->files = argv[i + 1];
        else if (strcmp(argv[i], "isolation") == 0)
            setup->mode = isolation_find(argv[i + 1]);
        else
            return false;
    }
    return setup->root.install_folder && setup->files && setup->mode < ISOLATION_COUNT;
}

static int serve_mounts(void)
{
    MountRequest request;
    Error err;

    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
        return EXIT_FAILURE;
    while (message_receive(HELPER_SOCKET_FD, MESSAGE_MOUNT_REQUEST, &request, NULL, &err) == 0) {
        AUTO_CLOSE int mount_fd = -1;

        request.path[sizeof(request.path) - 1] = '\0';
        if (mount_detach_read_only(request.path, &mount_fd, &err) < 0 ||
            message_send(HELPER_SOCKET_FD, MESSAGE_MOUNT, NULL, &mount_fd, &err) < 0)
            return message_send_failure(HELPER_SOCKET_FD, &err);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    Setup setup = { .mode = ISOLATION_COUNT };
    Error err;

    bool is_mount_helper = argc == 2 && strcmp(argv[1], "mount-helper") == 0;
    if (!is_mount_helper && !parse_arguments(argc, argv, &setup)) {
        fputs("cloche-launcher is started by cloche, not by hand\n", stderr);
        return EXIT_FAILURE;
    }

    /* Cloche's own caller may have left descriptors open. */
    if (syscall(SYS_close_range, HELPER_SOCKET_FD + 1, ~0U, 0) < 0) {
        error_format(&err, ERROR_FAILED, errno, "close descriptors");
        return message_send_failure(HELPER_SOCKET_FD, &err);
    }
    if (is_mount_helper)
        return serve_mounts();
    if (!isolation_launcher_ops(setup.mode)->serve(&setup.root, setup.files))
        return EXIT_FAILURE; /* Cloche lives, and keeps its cgroups for the next launcher */
    for (size_t i = 0; i < setup.cgroups.count; i++)
        cgroup_tree_remove(setup.cgroups.items[i]);
    return EXIT_SUCCESS;
}
