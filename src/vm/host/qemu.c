#include "vm/host/qemu.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/install.h"
#include "base/ipc.h"
#include "base/process.h"
#include "sandbox/layout.h"
#include "sandbox/vmm.h"
#include "vm/host/initramfs.h"
#include "vm/protocol/layout.h"

#define KVM_DEVICE "/dev/kvm"
#define SHARE "security_model=none,readonly=on,multidevs=remap"
#define KERNEL_OPTIONS "console=ttyS0 quiet loglevel=1 panic=-1 reboot=t"

/* An emulated core does not speculate, and a program is translated anew for each address. */
#define EMULATED_KERNEL_OPTIONS KERNEL_OPTIONS " mitigations=off norandmaps init_on_alloc=0"

static const char *const common_options[][2] = {
    { "-machine", "microvm,acpi=on,rtc=on" },
    { "-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny" },
    { "-nodefaults", "-no-user-config" },
    { "-display", "none" },
    { "-nic", "none" },
    { "-action", "reboot=shutdown" },
    { "-kernel", VMM_KERNEL },
    { "-initrd", VMM_INITRAMFS },
    { "-serial", "chardev:console" },
    { "-device", "virtio-serial-device,max_ports=2" },
    { "-device", "virtserialport,chardev=link" },
    { "-fsdev", "local,id=system,path=/," SHARE },
    { "-device", "virtio-9p-device,fsdev=system,mount_tag=" SHARE_SYSTEM },
    { "-fsdev", "local,id=mounts,path=" SANDBOX_MOUNTS "," SHARE },
    { "-device", "virtio-9p-device,fsdev=mounts,mount_tag=" SHARE_MOUNTS },
    { NULL },
};

static const char *const kvm_options[][2] = {
    { "-accel", "kvm" },
    { "-cpu", "host" },
    { "-append", KERNEL_OPTIONS },
    { NULL },
};

/*
 * A busy guest's clock counts instructions, at one a nanosecond. So a run's limits and the worker's
 * own timeouts allow as much work however slow the emulation is. That takes a single core.
 */
static const char *const emulation_options[][2] = {
    { "-accel", "tcg,tb-size=192" },
    { "-cpu", "Nehalem,+rdrand" },
    { "-icount", "shift=0" },
    { "-append", EMULATED_KERNEL_OPTIONS },
    { NULL },
};

static int find_parts(const VmConfig *config, char **ret_program, Kernel *kernel, Error *err)
{
    struct utsname host;

    if (uname(&host) < 0 || strcmp(host.machine, "x86_64") != 0)
        return error_set(err, ERROR_UNSUPPORTED, "it needs an x86-64 host");
    if (process_locate("qemu-system-x86_64", ret_program, err) < 0)
        return error_wrap(err, "install QEMU (qemu-system-x86)");
    return kernel_find(config, kernel, err);
}

int qemu_check(const VmConfig *config, Error *err)
{
    AUTO(kernel_free) Kernel kernel = { 0 };
    AUTO_FREE char *program = NULL;

    return find_parts(config, &program, &kernel, err);
}

bool qemu_may_have_kvm(void)
{
    return access(KVM_DEVICE, R_OK | W_OK) == 0;
}

static void add_options(StrList *argv, const char *const (*options)[2])
{
    for (; **options; options++)
        strlist_add_pair(argv, (*options)[0], (*options)[1]);
}

static void add_formatted(StrList *argv, const char *option, const char *format, uint64_t value)
{
    strlist_add(argv, option);
    strlist_adopt(argv, alloc_printf(format, value));
}

static StrList make_command(const GuestView *view, const char *program, bool is_emulated)
{
    const VmConfig *config = &view->config->vm;
    StrList argv = { 0 };

    strlist_adopt(&argv, alloc_printf("%s/" INSTALL_VMM, view->config->install_folder));
    strlist_add_pairs(&argv, "expose", &view->root.exposed);
    strlist_add_pairs(&argv, "hide", &view->root.hidden);
    strlist_add_pairs(&argv, "mount", &view->root.mounts);
    strlist_add_pair(&argv, "expose", program);
    strlist_add_pair(&argv, "device", is_emulated ? NULL : KVM_DEVICE);
    strlist_add_pair(&argv, "--", program);
    add_formatted(&argv, "-chardev", "socket,id=link,fd=%" PRIu64, VMM_LINK_FD);
    add_formatted(&argv, "-chardev", "socket,id=console,fd=%" PRIu64, VMM_CONSOLE_FD);
    add_formatted(&argv, "-m", "%" PRIu64 "M", config->memory_bytes / MIB(1));
    add_formatted(&argv, "-smp", "%" PRIu64, is_emulated ? 1 : config->cpus);
    add_options(&argv, common_options);
    add_options(&argv, is_emulated ? emulation_options : kvm_options);
    return argv;
}

int qemu_start(const GuestView *view, bool is_emulated, Qemu *qemu, int *ret_link_fd, Error *err)
{
    const RunConfig *config = view->config;
    AUTO(kernel_free) Kernel kernel = { 0 };
    AUTO(buffer_free) Buffer settings = { 0 };
    AUTO_FREE char *program = NULL;
    AUTO_CLOSE int initramfs_fd = -1;
    AUTO_CLOSE int their_link_fd = -1;
    AUTO_CLOSE int their_console_fd = -1;
    AUTO_CLOSE int their_control_fd = -1;

    guest_view_write_config(view, &settings);
    if (find_parts(&config->vm, &program, &kernel, err) < 0 ||
        initramfs_make(&kernel, config->install_folder, buffer_bytes(&settings), &initramfs_fd,
                       err) < 0 ||
        ipc_pair(SOCK_STREAM, ret_link_fd, &their_link_fd, err) < 0 ||
        ipc_pair(SOCK_STREAM, &qemu->console_fd, &their_console_fd, err) < 0 ||
        ipc_pair(SOCK_SEQPACKET, &qemu->control_fd, &their_control_fd, err) < 0)
        return error_return(err);

    AUTO_CLOSE int kernel_fd = open(kernel.image, O_RDONLY | O_CLOEXEC);
    IpcFds fds = { { [VMM_FD_LINK] = their_link_fd,
                     [VMM_FD_CONSOLE] = their_console_fd,
                     [VMM_FD_KERNEL] = kernel_fd,
                     [VMM_FD_INITRAMFS] = initramfs_fd },
                   .count = VMM_FD_COUNT };
    if (kernel_fd < 0 || ipc_send(qemu->control_fd, bytes_of("!"), &fds, 0) < 0)
        return error_errno(err, "hand QEMU the kernel %s", kernel.image);

    AUTO(strlist_free) StrList argv = make_command(view, program, is_emulated);
    return process_spawn(argv.items, (char *[]){ NULL }, their_control_fd, HELPER_SOCKET_FD,
                         &qemu->pid, err);
}

void qemu_stop(Qemu *qemu)
{
    fd_close(&qemu->control_fd);
    fd_close(&qemu->console_fd);
    if (qemu->pid)
        process_wait(qemu->pid);
    *qemu = QEMU_NONE;
}
