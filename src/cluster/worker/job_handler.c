#include "cluster/worker/job_handler.h"

#include "backend/local/operator_mounts.h"
#include "base/clock.h"
#include "cluster/protocol/env_advert.h"
#include "cluster/protocol/job_spec.h"
#include "cluster/protocol/output_transfer.h"
#include "cluster/worker/job_inputs.h"
#include "model/host_rule.h"

enum { FIRST_LETTER_MS = 60000 };

typedef enum Progress {
    PROGRESS_NONE,
    PROGRESS_STAGED,
    PROGRESS_EXECUTED,
} Progress;

typedef struct Place {
    ExecSpec spec;
    Wire wire; /* which that was read from, and points into */
    Larder larder;
    Berth *berth;
    Habitat habitat;
    Report report;
    Progress progress;
} Place;

typedef struct Shift {
    const Workshop *workshop;
    Line *line;
    Cancel cancel;
    bool is_session;
    bool is_in_step;
    Place main;
    Place errand;
} Shift;

static void clear_place(Place *place)
{
    larder_free(&place->larder);
    spec_free(&place->spec);
    wire_free(&place->wire);
    report_free(&place->report);
    place->report = (Report){ 0 };
    place->progress = PROGRESS_NONE;
}

static void vacate(const Shift *shift, Place *place)
{
    if (place->berth)
        shift->workshop->backend->close(TAKE_PTR(place->berth));
    clear_place(place);
}

static void mark_step(Shift *shift, bool is_in_step)
{
    if (is_in_step != shift->is_in_step)
        shift->workshop->on_session_work(shift->workshop->context, is_in_step);
    shift->is_in_step = is_in_step;
}

static int out_of_turn(Error *err)
{
    return error_set(err, ERROR_CLUSTER_PROTOCOL,
                     "understand the service: a letter came out of turn");
}

/* Sends what became of a letter's work, unless it is the line that failed. */
static int fail(const Shift *shift, const Place *place, Error *err)
{
    if (err->kind == ERROR_INTERRUPTED || err->kind == ERROR_CLUSTER_PROTOCOL)
        return error_return(err);
    return letter_send_failure(shift->line, err, &place->report, err);
}

/* A worker that has hosts of its own allows only what both allow. With no network, none. */
static int restrict_hosts(const RunConfig *config, ExecSpec *spec, Error *err)
{
    const StrList *own = &config->allowed_hosts;

    if (own->count || !isolation_mode(config->runtime_dir.mode)->has_network) {
        AUTO(strlist_free) StrList services = spec->network.hosts;

        spec->network.hosts = (StrList){ 0 };
        host_rules_add_covered(&spec->network.hosts, &services, own);
        host_rules_add_covered(&spec->network.hosts, own, &services);
    }
    if (request_check_hosts("network.allow", &spec->allowed_hosts, &spec->network.hosts, err) < 0)
        return error_wrap(err, "use the worker that took the run");
    return 0;
}

/* Only its own config file makes a worker hide a folder. The caller must not learn which it is. */
static int check_mounts(const RunConfig *config, const ExecSpec *spec, const StrList *folders,
                        Error *err)
{
    const Tenant *tenant = tenants_find(&config->tenants, spec->tenant);

    for (size_t i = 0; tenant->mounts.count && i < folders->count; i++) {
        if (!mounts_would_show(config, tenant, folders->items[i]))
            continue;

        AUTO_FREE char *notice = alloc_printf(
            "refused a run: a mount holds %s, which the service's config file gives to a tenant "
            "and this worker's does not",
            folders->items[i]);
        if (config->observer.on_notice)
            config->observer.on_notice(config->observer.context, notice);
        return error_set(err, ERROR_FAILED,
                         "use the worker that took the run: its mounts disagree with the "
                         "service's config file");
    }
    return 0;
}

/* A session's is there after its first step. */
static int take_berth(const Shift *shift, Place *place, Error *err)
{
    Backend *backend = shift->workshop->backend;
    Berth *host = place == &shift->errand ? shift->main.berth : NULL;

    return place->berth
               ? backend->vet_step(place->berth, &place->spec, err)
               : backend->reserve(backend, &place->spec, host, &place->berth, &place->habitat, err);
}

static int open_place(const Shift *shift, Place *place, const Commission *commission, Error *err)
{
    AUTO(letter_free) Letter letter = letter_new(LETTER_OPENED);
    Isolation isolation;

    if (restrict_hosts(shift->workshop->config, &place->spec, err) < 0 ||
        check_mounts(shift->workshop->config, &place->spec, &commission->section_folders, err) <
            0 ||
        take_berth(shift, place, err) < 0 ||
        shift->workshop->backend->open(place->berth, &place->spec, &shift->cancel, &place->habitat,
                                       &isolation, err) < 0)
        return error_return(err);
    carry_isolation(&letter.wire, &isolation);
    terrain_write(&letter.wire, &place->habitat, &commission->digest);

    /* A download must not count as time in the queue. */
    if (!spec_has_urls(&place->spec))
        return letter_send(shift->line, &letter, err);
    letter_post(shift->line, &letter);
    return 0;
}

static int prepare(Shift *shift, Letter *letter, Error *err)
{
    const Workshop *workshop = shift->workshop;
    AUTO(commission_free) Commission commission = { 0 };
    AUTO(spec_free) ExecSpec spec = { 0 };

    commission_read(&letter->wire, &commission, &spec);
    if (letter_check(letter, LETTER_PREPARE, err) < 0)
        return error_return(err);

    Place *place = commission.is_errand ? &shift->errand : &shift->main;
    bool is_step = shift->is_session && !commission.is_errand;
    if (is_step != spec_is_step(&spec) || (place->berth && !is_step))
        return out_of_turn(err);
    if (is_step && cancel_wait(CANCEL_NEVER, workshop->drain_fd, 0) == 0)
        return error_set(err, ERROR_INTERRUPTED, "the worker is draining");
    if (is_step)
        mark_step(shift, true);

    clear_place(place);
    place->spec = spec;
    place->wire = letter->wire;
    spec = (ExecSpec){ 0 };
    letter->wire = (Wire){ 0 };
    place->larder = (Larder){ workshop, shift->line, .spec = &place->spec };

    if (open_place(shift, place, &commission, err) < 0 || larder_stock(&place->larder, err) < 0 ||
        workshop->backend->put_inputs(place->berth, &shift->cancel, &place->report, err) < 0)
        return fail(shift, place, err);
    place->progress = PROGRESS_STAGED;
    return larder_report(&place->larder, err);
}

typedef struct Relay {
    Line *line;
    size_t sent[STREAM_COUNT];
} Relay;

static bool relay_output(void *context, Stream stream, Bytes bytes)
{
    AUTO(letter_free) Letter letter = letter_new(LETTER_OUTPUT);
    Relay *relay = context;

    wire_value(&letter.wire, stream, STREAM_COUNT - 1);
    relay->sent[stream] += wire_bytes(&letter.wire, bytes, UINT64_MAX).size;
    letter_post(relay->line, &letter);
    return true;
}

static int execute(Shift *shift, Letter *letter, Error *err)
{
    Place *place = wire_value(&letter->wire, 0, 1) ? &shift->errand : &shift->main;
    bool is_streamed = wire_value(&letter->wire, 0, 1);
    Relay relay = { .line = shift->line };
    Attendant attendant = { shift->cancel, -1, is_streamed ? relay_output : NULL,
                            .context = &relay };
    AUTO(letter_free) Letter answer = letter_new(LETTER_EXECUTED);

    if (letter_check(letter, LETTER_EXECUTE, err) < 0 || place->progress == PROGRESS_EXECUTED)
        return out_of_turn(err);

    /* It was sent ahead, and the service has been told since what went wrong. */
    if (place->progress == PROGRESS_NONE)
        return 0;

    int status = shift->workshop->backend->execute(place->berth, &attendant, &place->report, err);
    place->progress = status < 0 ? PROGRESS_NONE : PROGRESS_EXECUTED;
    larder_free(&place->larder);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_drop_front(&place->report.streams[stream], relay.sent[stream]);
    if (status < 0)
        return fail(shift, place, err);

    carry_report(&answer.wire, &place->report, UINT64_MAX);
    report_free(&place->report);
    return letter_send(shift->line, &answer, err);
}

/* The tenant's quota is the service's to keep. */
static int collect(Shift *shift, Letter *letter, Error *err)
{
    const Workshop *workshop = shift->workshop;
    Place *place = &shift->main;
    AUTO(gleaning_free) Gleaning gleaning = { 0 };
    AUTO(harvest_free) Harvest harvest = { .unkept_in = &workshop->sink };

    Collection collection = { &workshop->sink, &gleaning.policy, &place->spec, NULL,
                              shift->is_session ? &gleaning.before : NULL };

    carry_gleaning(&letter->wire, &gleaning);
    if (letter_check(letter, LETTER_COLLECT, err) < 0 || place->progress == PROGRESS_STAGED)
        return out_of_turn(err);
    if (place->progress == PROGRESS_NONE)
        return 0;
    if (workshop->backend->collect(place->berth, &collection, &harvest, err) < 0)
        return fail(shift, place, err);
    return delivery_send(shift->line, &workshop->sink, &harvest, err);
}

static int obey(Shift *shift, Letter *letter, Error *err)
{
    switch (letter->kind) {
    case LETTER_PREPARE:
        return prepare(shift, letter, err);
    case LETTER_EXECUTE:
        return execute(shift, letter, err);
    case LETTER_COLLECT:
        return collect(shift, letter, err);
    case LETTER_DISMISS:
        if (wire_value(&letter->wire, 0, 1))
            vacate(shift, &shift->errand);
        else
            mark_step(shift, false);
        return 0;
    default:
        return out_of_turn(err);
    }
}

/* A drain ends a session between two steps. */
static int await_letter(const Shift *shift, bool is_first, Letter *letter, Error *err)
{
    Cancel drain = { shift->is_session && !shift->is_in_step ? shift->workshop->drain_fd : -1, -1 };
    uint64_t deadline_ms = is_first ? clock_now_ms() + FIRST_LETTER_MS : NO_DEADLINE;

    return letter_receive(shift->line, &drain, deadline_ms, WIRE_LARGE, letter, err);
}

bool shift_work(const Workshop *workshop, Line *line, bool is_session)
{
    Shift shift = { workshop, line, { line_interrupt_fd(line), -1 }, .is_session = is_session };
    const Observer *observer = &workshop->config->observer;
    bool had_work = false;
    Error err = { 0 };

    for (int status = 0; status == 0;) {
        AUTO(letter_free) Letter letter = { 0 };

        if (await_letter(&shift, !had_work, &letter, &err) < 0)
            break;
        had_work = true;
        status = obey(&shift, &letter, &err);
    }
    if (err.kind != ERROR_INTERRUPTED && err.kind != ERROR_CANCELLED && observer->on_notice)
        observer->on_notice(observer->context, err.message);
    mark_step(&shift, false);
    vacate(&shift, &shift.errand);
    vacate(&shift, &shift.main);
    return had_work;
}
