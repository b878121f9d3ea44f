#include "vm/host/machine.h"

#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/utf8.h"
#include "vm/host/guest_proxies.h"
#include "vm/host/qemu.h"
#include "vm/protocol/link.h"

enum {
    TICK_MS = 200,
    PING_MS = 1000,
    KVM_TRIAL_MS = 30000, /* within another virtual machine, KVM may open and yet run nothing */
    BOOT_MS = 600000,
    CONSOLE_BYTES = 600, /* that are kept, to explain a failed boot */
};

struct Machine {
    MachineHost *host;
    GuestView *view;
    char tenant[MAX_TENANT_BYTES + 1];
    MemoryAccount account;
    pthread_t thread;
    int booted_fd; /* readable once it is ready, or has failed to be */
    atomic_bool is_evicted;
    atomic_bool has_ended;

    /* Until then only its thread uses these, and afterwards others read the first four. */
    Link *link;
    atomic_bool is_ready;
    bool is_emulated;
    Error failure;
    Qemu qemu;
    GuestProxies proxies;
    Buffer console;
    uint64_t heard_ms;

    pthread_mutex_t mutex;
    uint64_t users;
    uint64_t paused_users;
    uint64_t idle_since_ms;
    bool is_retired;
    bool is_ending;
    const char *kill_reason;
};

static void ping(Link *link)
{
    uint64_t now_us = clock_read_us(CLOCK_REALTIME);

    link_send(link, LINK_PING, (Bytes){ (const char *)&now_us, sizeof(now_us) });
}

static void on_message(void *context, const char *subject, Bytes body)
{
    Machine *machine = context;
    Id id;

    machine->heard_ms = clock_now_ms();
    if (strcmp(subject, LINK_READY) == 0 && !machine->is_ready)
        machine->is_ready = true;
    else if (strcmp(subject, LINK_PROXY) == 0 && machine->is_ready && link_read_id(body, &id))
        guest_proxies_open(&machine->proxies, link_mux(machine->link), &id);
}

/* QEMU waits while the console is full. */
static void read_console(Machine *machine)
{
    Buffer *console = &machine->console;
    char text[65536];
    ssize_t size = recv(machine->qemu.console_fd, text, sizeof(text), MSG_DONTWAIT);

    if (size <= 0 || machine->is_ready)
        return;
    buffer_append(console, (Bytes){ text, (size_t)size });
    if (console->size > CONSOLE_BYTES)
        buffer_drop_front(console, console->size - CONSOLE_BYTES);
}

/* With the lock held. */
static bool is_idle(const Machine *machine)
{
    return machine->users == machine->paused_users;
}

/* ERROR_CANCELLED is an end that the operator need not hear of. */
static int check_wanted(Machine *machine, Error *err)
{
    uint64_t idle_ms = machine->view->config->vm.idle_ms;
    LOCK_GUARD(&machine->mutex);

    if (machine->kill_reason)
        return error_set(err, ERROR_FAILED, "%s", machine->kill_reason);
    machine->is_ending |= is_idle(machine) && (machine->is_evicted || machine->is_retired ||
                                               clock_now_ms() - machine->idle_since_ms > idle_ms);
    return machine->is_ending ? error_set(err, ERROR_CANCELLED, "it was stopped") : 0;
}

static int serve_once(Machine *machine, Error *err)
{
    int status = link_serve(machine->link, &(Cancel){ machine->qemu.console_fd, -1 }, TICK_MS, err);

    if (status == -ERROR_CANCELLED)
        read_console(machine);
    else if (status < 0)
        return status;
    return check_wanted(machine, err);
}

static int try_boot(Machine *machine, bool is_emulated, uint64_t timeout_ms, Error *err)
{
    uint64_t deadline_ms = clock_now_ms() + timeout_ms;
    AUTO_CLOSE int link_fd = -1;
    int status = 0;

    qemu_stop(&machine->qemu);
    link_free(TAKE_PTR(machine->link));
    buffer_free(&machine->console);
    machine->is_emulated = is_emulated;
    if (qemu_start(machine->view, is_emulated, &machine->qemu, &link_fd, err) < 0 ||
        link_new(TAKE_FD(link_fd), true, (LinkHandler){ on_message, machine }, &machine->link,
                 err) < 0)
        return error_return(err);

    while (status == 0 && !machine->is_ready)
        status = clock_now_ms() < deadline_ms ? serve_once(machine, err)
                                              : error_set(err, ERROR_TIMEOUT, "it took too long");
    if (machine->is_ready || status == -ERROR_CANCELLED)
        return machine->is_ready ? 0 : status;

    read_console(machine);
    AUTO_FREE char *said = utf8_printable(bytes_trim(buffer_bytes(&machine->console)));
    return *said ? error_set(err, ERROR_FAILED, "%s", said) : status;
}

static int boot(Machine *machine, Error *err)
{
    const RunConfig *config = machine->view->config;
    Error refusal;

    if (strcmp(config->vm.accel, "kvm") == 0 || machine->host->has_kvm)
        return try_boot(machine, false, BOOT_MS, err);
    if (strcmp(config->vm.accel, "auto") != 0 || machine->host->lacks_kvm || !qemu_may_have_kvm())
        return try_boot(machine, true, BOOT_MS, err);
    if (try_boot(machine, false, KVM_TRIAL_MS, &refusal) == 0) {
        machine->host->has_kvm = true;
        return 0;
    }
    if (check_wanted(machine, err) < 0 || try_boot(machine, true, BOOT_MS, err) < 0)
        return error_return(err);
    if (!atomic_exchange(&machine->host->lacks_kvm, true) && config->total_memory)
        config_notice(config, "guests are emulated, since none booted with KVM: %s",
                      refusal.message);
    return 0;
}

/* Silence is counted in pings, so a pause of the whole host is not held against the guest. */
static int serve(Machine *machine, Error *err)
{
    uint64_t max_unanswered = machine->view->config->vm.stall_ms / PING_MS;
    uint64_t unanswered = 0;
    uint64_t pinged_ms = 0;

    while (serve_once(machine, err) == 0) {
        if (clock_now_ms() < pinged_ms + PING_MS)
            continue;
        unanswered = machine->heard_ms >= pinged_ms ? 0 : unanswered + 1;
        if (unanswered >= max_unanswered)
            return error_set(err, ERROR_TIMEOUT, "it has stopped answering");
        pinged_ms = clock_now_ms();
        ping(machine->link);
    }
    return error_return(err);
}

static void mark_ending(Machine *machine)
{
    LOCK_GUARD(&machine->mutex);

    machine->is_ending = true;
}

/* Its runs learn of the end last, when there is room in the budget for them to start another. */
static void *supervise(void *context)
{
    Machine *machine = context;
    Error err;

    if (boot(machine, &err) < 0) {
        machine->failure = err;
    } else {
        eventfd_write(machine->booted_fd, 1);
        serve(machine, &err);
    }
    mark_ending(machine);
    qemu_stop(&machine->qemu);
    account_release(&machine->account);
    if (err.kind != ERROR_CANCELLED && machine->is_ready)
        config_notice(machine->view->config, "lost the VM of the tenant %s: %s", machine->tenant,
                      err.message);
    link_disconnect(machine->link);
    guest_proxies_join(&machine->proxies);
    machine->has_ended = true;
    eventfd_write(machine->booted_fd, 1);
    return NULL;
}

int machine_new(MachineHost *host, GuestView *view, const char *tenant, Machine **ret_machine,
                Error *err)
{
    AUTO_FREE Machine *machine = alloc_zeroed(sizeof(*machine));
    AUTO_CLOSE int booted_fd = eventfd(0, EFD_CLOEXEC);

    /* A guest keeps whatever it has touched, so all of it is counted, as a session's would be. */
    MemoryRequest memory = { view->config->vm.memory_bytes + QEMU_OWN_BYTES, .is_step = true };
    *machine = (Machine){ host,
                          view,
                          .account = { .budget = host->budget },
                          .booted_fd = booted_fd,
                          .qemu = QEMU_NONE,
                          .proxies = { view->config, .tenant = view->tenant },
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .users = 1 };
    snprintf(machine->tenant, sizeof(machine->tenant), "%s", tenant);
    if (booted_fd < 0)
        return error_errno(err, "make a descriptor");
    if (account_open(&machine->account, &memory, CANCEL_NEVER, err) < 0)
        return error_return(err);
    if ((errno = pthread_create(&machine->thread, NULL, supervise, machine))) {
        error_format(err, ERROR_FAILED, errno, "start a thread");
        account_release(&machine->account);
        return error_return(err);
    }
    view->users++;
    TAKE_FD(booted_fd);
    *ret_machine = TAKE_PTR(machine);
    return 0;
}

void machine_free(Machine *machine)
{
    mark_ending(machine);
    pthread_join(machine->thread, NULL);
    link_free(machine->link);
    guest_view_release(machine->view);
    buffer_free(&machine->console);
    close(machine->booted_fd);
    free(machine);
}

bool machine_is_of(Machine *machine, const char *tenant, const GuestView *view)
{
    LOCK_GUARD(&machine->mutex);

    if (strcmp(machine->tenant, tenant) != 0)
        return false;
    machine->is_retired |= view != machine->view;
    return true;
}

/* With the budget locked, so it must not take the machine's lock. */
static void evict(void *context)
{
    Machine *machine = context;

    machine->is_evicted = true;
    if (machine->is_ready)
        link_wake(machine->link);
}

/* The next two are called with the lock held. */

static bool keep_running(Machine *machine)
{
    machine->is_ending |= !account_resume(&machine->account);
    return !machine->is_ending && !machine->kill_reason;
}

static void offer_memory_if_idle(Machine *machine)
{
    machine->idle_since_ms = clock_now_ms();
    if (is_idle(machine))
        account_pause(&machine->account, evict, machine);
}

bool machine_acquire(Machine *machine)
{
    LOCK_GUARD(&machine->mutex);

    if (machine->is_retired || !keep_running(machine))
        return false;
    machine->users++;
    return true;
}

void machine_release(Machine *machine)
{
    LOCK_GUARD(&machine->mutex);

    machine->users--;
    offer_memory_if_idle(machine);
}

bool machine_note_pause(Machine *machine, bool is_paused)
{
    LOCK_GUARD(&machine->mutex);
    bool is_running = keep_running(machine);

    machine->paused_users += is_paused ? 1 : UINT64_MAX;
    offer_memory_if_idle(machine);
    return is_running;
}

void machine_retire(Machine *machine)
{
    LOCK_GUARD(&machine->mutex);

    machine->is_retired = true;
}

bool machine_may_be_freed(Machine *machine)
{
    LOCK_GUARD(&machine->mutex);

    return machine->has_ended && machine->users == 0;
}

static void kill_machine(Machine *machine, const char *reason)
{
    LOCK_GUARD(&machine->mutex);

    machine->kill_reason = reason;
}

int machine_place(Machine *machine, bool is_session, const Cancel *cancel, Channel **ret_channel,
                  Error *err)
{
    Id id = id_new();
    int status;

    if (cancel_wait(cancel, machine->booted_fd, -1) < 0)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    if (!machine->is_ready)
        return error_set(err, ERROR_FAILED, "start the tenant's VM: %s", machine->failure.message);
    if (channel_expect(link_mux(machine->link), &id, ret_channel, err) < 0)
        return error_return(err);

    ping(machine->link);
    link_send(machine->link, is_session ? LINK_SESSION : LINK_RUN, bytes_of(id.text));

    uint64_t deadline_ms = clock_now_ms() + 2 * machine->view->config->vm.stall_ms;
    while ((status = channel_await_call(*ret_channel, cancel, clock_now_ms() + TICK_MS)) ==
           -ERROR_TIMEOUT) {
        if (machine->has_ended)
            return error_set(err, ERROR_WORKER_LOST, "the tenant's VM was lost");
        if (clock_now_ms() > deadline_ms)
            kill_machine(machine, "it takes no jobs");
    }
    return status < 0 ? error_set(err, ERROR_CANCELLED, "cancelled") : 0;
}

const GuestView *machine_view(const Machine *machine)
{
    return machine->view;
}

bool machine_is_emulated(const Machine *machine)
{
    return machine->is_emulated;
}
