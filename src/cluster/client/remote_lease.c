#include "cluster/client/remote_lease.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "cluster/protocol/job_spec.h"
#include "cluster/protocol/output_transfer.h"

/* The local back end has a Berth of its own, and the runner looks into neither. */
typedef struct Seat {
    const RunConfig *config;
    const ExecSpec *spec;

    Offer offer;
    Terrain terrain;
    Booking own;
    Booking *booking; /* an errand's is that of its run */
    Parcel *parcels;  /* for each input; it has a hash for as long as the worker may ask for it */
    uint64_t deadline_ms; /* for the worker's answer */
    bool is_open;
    bool executes_ahead;
} Seat;

static Seat *seat_of(const Berth *berth)
{
    return (Seat *)berth;
}

static bool is_errand(const Seat *seat)
{
    return seat->booking != &seat->own;
}

static int seat_reserve(Backend *backend, const ExecSpec *spec, Berth *host, Berth **ret_berth,
                        Habitat *ret_habitat, Error *err)
{
    Office *office = (Office *)backend;
    const RunConfig *config = office->config;
    const Tenant *tenant = tenants_find(&config->tenants, spec->tenant);
    Need need = roster_need(config, tenant, spec->environment, spec->language);
    AUTO_FREE Seat *seat = alloc_zeroed(sizeof(*seat));

    *seat = (Seat){ config, .booking = host ? seat_of(host)->booking : &seat->own };
    if (host ? offer_check(&seat_of(host)->offer, spec->language, err) < 0
             : roster_find(office->roster, &need, &seat->offer, err) < 0)
        return error_return(err);

    if (host) {
        seat->offer = offer_copy(&seat_of(host)->offer, tenant);
    } else {
        need.environment = seat->offer.name;
        need.is_session = spec_is_step(spec);
        seat->own = booking_new(office, &need);
    }
    *ret_habitat = (Habitat){ seat->offer.name, &seat->offer.inventory,
                              &seat->terrain.visible_paths, &seat->offer.mounts };
    *ret_berth = (Berth *)TAKE_PTR(seat);
    return 0;
}

static void seat_dismiss(Berth *berth)
{
    Seat *seat = seat_of(berth);
    AUTO(letter_free) Letter letter = letter_new(LETTER_DISMISS);

    wire_value(&letter.wire, is_errand(seat), 1);
    if (seat->is_open && seat->booking->has_worker)
        letter_post(seat->booking->line, &letter);
    seat->is_open = false;
}

static int seat_vet_step(const Berth *berth, const ExecSpec *step, Error *err)
{
    return offer_check(&seat_of(berth)->offer, step->language, err);
}

/* `report` may be NULL. */
static int receive(Seat *seat, Letter *letter, Report *report, Error *err)
{
    const Limits *limits = &seat->spec->limits;

    if (booking_receive(seat->booking, limits, seat->deadline_ms, letter, err) < 0)
        return error_return(err);
    return letter->kind == LETTER_FAILED
               ? letter_read_failure(letter, limits->sandbox.output_bytes, report, err)
               : 0;
}

/* After this, the two ends would not agree on what comes next. */
static int lose_thread(Error *err)
{
    if (err->kind != ERROR_INTERRUPTED)
        err->kind = ERROR_CLUSTER_PROTOCOL;
    return error_return(err);
}

static int write_commission(Seat *seat, Letter *letter, Error *err)
{
    const RunConfig *config = seat->config;
    const Tenant *tenant = tenants_find(&config->tenants, seat->spec->tenant);
    AUTO(commission_free)
    Commission commission = { is_errand(seat), seat->offer.inventory.digest,
                              tenants_section_folders(&config->tenants) };

    free(seat->parcels);
    seat->parcels = alloc_zeroed(seat->spec->input_count * sizeof(Parcel));
    return commission_write(&letter->wire, &commission, seat->spec, &tenant->pass_env,
                            seat->parcels, err);
}

/* What a plain run's collection will be is known beforehand, which saves a round trip. */
static bool collects_ahead(const Seat *seat)
{
    return !is_errand(seat) && !seat->booking->need.is_session;
}

static int ask_for_harvest(const Seat *seat, const Collection *collection, Error *err)
{
    AUTO(letter_free) Letter letter = letter_new(LETTER_COLLECT);

    gleaning_write(&letter.wire, collection);
    return letter_send(seat->booking->line, &letter, err);
}

static int ask_to_execute(const Seat *seat, bool is_streamed, Error *err)
{
    AUTO(letter_free) Letter letter = letter_new(LETTER_EXECUTE);
    Collection plain = { .policy = &seat->config->screen };

    wire_value(&letter.wire, is_errand(seat), 1);
    wire_value(&letter.wire, is_streamed, 1);
    if (letter_send(seat->booking->line, &letter, err) < 0)
        return error_return(err);
    return collects_ahead(seat) ? ask_for_harvest(seat, &plain, err) : 0;
}

/* Another is saved if nothing can come between staging and executing, and nothing of it can show.
 */
static bool may_execute_ahead(const Seat *seat)
{
    const ExecSpec *spec = seat->spec;

    for (size_t i = 0; i < spec->input_count; i++)
        if (spec->inputs[i].kind == INPUT_URL || *seat->parcels[i].sha256.text)
            return false;
    return collects_ahead(seat) && !spec->is_checked && !spec->stream && !spec->allowed_hosts.count;
}

static int open_seat(Seat *seat, const Cancel *cancel, Isolation *ret_isolation, Error *err)
{
    AUTO(letter_free) Letter letter = letter_new(LETTER_PREPARE);
    Isolation isolation = { 0 };

    if (write_commission(seat, &letter, err) < 0 || booking_secure(seat->booking, cancel, err) < 0)
        return error_return(err);

    seat->is_open = true;
    seat->deadline_ms = booking_deadline(&seat->spec->limits);
    seat->executes_ahead = may_execute_ahead(seat);
    if (letter_send(seat->booking->line, &letter, err) < 0 ||
        (seat->executes_ahead && ask_to_execute(seat, false, err) < 0) ||
        receive(seat, &letter, NULL, err) < 0)
        return error_return(err);
    carry_isolation(&letter.wire, &isolation);
    wire_require(&letter.wire, strcmp(isolation.mode, seat->booking->need.isolation) == 0);
    terrain_read(&letter.wire, &seat->terrain);
    if (letter_check(&letter, LETTER_OPENED, err) < 0)
        return error_return(err);
    *ret_isolation = isolation;
    return 0;
}

static int seat_open(Berth *berth, const ExecSpec *spec, const Cancel *cancel, Habitat *habitat,
                     Isolation *ret_isolation, Error *err)
{
    Seat *seat = seat_of(berth);

    seat->spec = spec;
    if (booking_settle(seat->booking, open_seat(seat, cancel, ret_isolation, err), err) < 0)
        return error_return(err);
    habitat->mounts = &seat->terrain.mounts;
    if (seat->terrain.is_unexpected)
        habitat->inventory = &seat->terrain.inventory;
    return 0;
}

/* A worker can ask for no file but its own run's, and for each just once. */
static int send_wanted(Seat *seat, Letter *letter, const Cancel *cancel, Error *err)
{
    size_t index = wire_value(&letter->wire, 0, WIRE_LARGE);
    Line *line = seat->booking->line;

    wire_require(&letter->wire,
                 index < seat->spec->input_count && *seat->parcels[index].sha256.text);
    if (letter_check(letter, LETTER_WANT, err) < 0)
        return error_return(err);

    const Input *input = &seat->spec->inputs[index];
    AUTO_CLOSE int fd = input_is_file(input) ? input_open_or_explain(input, err) : -1;
    Parcel parcel = seat->parcels[index];
    seat->parcels[index] = (Parcel){ 0 };
    if (input_is_file(input) && fd < 0)
        return letter_send_failure(line, err, NULL, err);
    return transfer_send(line, &parcel, fd, fd < 0 ? input->memory.content : bytes_of(""), cancel,
                         err);
}

/* An earlier attempt may have left a copy. */
static int take_fetched(const Seat *seat, const Input *input, const Parcel *parcel, Error *err)
{
    unlink(input->download.copy_path);

    AUTO_CLOSE int fd = file_create(AT_FDCWD, input->download.copy_path, STORED_FILE_MODE);
    if (fd < 0)
        return error_errno(err, "make a file for the input %s", input->name);
    if (transfer_receive(seat->booking->line, parcel, fd, err) == 0)
        return 0;
    unlink(input->download.copy_path);
    return error_wrap(err, "keep a copy of the input %s", input->name);
}

static int stage(Seat *seat, const Cancel *cancel, Report *report, Error *err)
{
    AUTO(letter_free) Letter letter = { 0 };
    uint64_t room = seat->config->network_bytes;

    do {
        seat->deadline_ms = booking_deadline(&seat->spec->limits);
        if (receive(seat, &letter, report, err) < 0 ||
            (letter.kind == LETTER_WANT && send_wanted(seat, &letter, cancel, err) < 0))
            return error_return(err);
    } while (letter.kind == LETTER_WANT);

    for (size_t i = 0; i < seat->spec->input_count && letter.kind == LETTER_STAGED; i++) {
        const Input *input = &seat->spec->inputs[i];
        Parcel parcel = { 0 };

        if (input->kind != INPUT_URL || !input_path(input))
            continue;
        carry_parcel(&letter.wire, &parcel, room);
        room -= parcel.bytes;
        if (!letter.wire.failed && take_fetched(seat, input, &parcel, err) < 0)
            return lose_thread(err);
    }
    return letter_check(&letter, LETTER_STAGED, err);
}

static int seat_put_inputs(Berth *berth, const Cancel *cancel, Report *report, Error *err)
{
    return booking_settle(seat_of(berth)->booking, stage(seat_of(berth), cancel, report, err), err);
}

static int pass_output_on(Seat *seat, Letter *letter, const Attendant *attendant, Report *report,
                          Error *err)
{
    Buffer *streams = report->streams;
    uint64_t room = seat->spec->limits.sandbox.output_bytes - streams[STREAM_STDOUT].size -
                    streams[STREAM_STDERR].size;
    Stream stream = (Stream)wire_value(&letter->wire, 0, STREAM_COUNT - 1);
    Bytes bytes = wire_bytes(&letter->wire, bytes_of(""), room);

    wire_require(&letter->wire, attendant->on_output && bytes.size);
    if (letter_check(letter, LETTER_OUTPUT, err) < 0)
        return error_return(err);

    seat->booking->unrepeatable = "some of its output had been streamed";
    buffer_append(&streams[stream], bytes);
    if (attendant->on_output && !attendant->on_output(attendant->context, stream, bytes))
        line_interrupt(seat->booking->line);
    return 0;
}

static int execute(Seat *seat, const Attendant *attendant, Report *report, Error *err)
{
    AUTO(letter_free) Letter letter = { 0 };

    seat->deadline_ms = booking_deadline(&seat->spec->limits);
    if (seat->spec->allowed_hosts.count)
        seat->booking->unrepeatable = "it had the network";
    if (!seat->executes_ahead && ask_to_execute(seat, attendant->on_output != NULL, err) < 0)
        return error_return(err);
    do {
        if (receive(seat, &letter, report, err) < 0 ||
            (letter.kind == LETTER_OUTPUT &&
             pass_output_on(seat, &letter, attendant, report, err) < 0))
            return error_return(err);
    } while (letter.kind == LETTER_OUTPUT);

    carry_report(&letter.wire, report, seat->spec->limits.sandbox.output_bytes);
    return letter_check(&letter, LETTER_EXECUTED, err);
}

static int seat_execute(Berth *berth, const Attendant *attendant, Report *report, Error *err)
{
    return booking_settle(seat_of(berth)->booking, execute(seat_of(berth), attendant, report, err),
                          err);
}

static int collect(Seat *seat, const Collection *collection, Harvest *harvest, Error *err)
{
    AUTO(letter_free) Letter letter = { 0 };

    seat->deadline_ms = booking_deadline(&seat->spec->limits);
    if ((!collects_ahead(seat) && ask_for_harvest(seat, collection, err) < 0) ||
        receive(seat, &letter, NULL, err) < 0)
        return error_return(err);
    return delivery_receive(seat->booking->line, &letter, seat->config->state, collection, harvest,
                            err) < 0
               ? lose_thread(err)
               : 0;
}

static int seat_collect(Berth *berth, const Collection *collection, Harvest *harvest, Error *err)
{
    return booking_settle(seat_of(berth)->booking,
                          collect(seat_of(berth), collection, harvest, err), err);
}

static void seat_close(Berth *berth)
{
    Seat *seat = seat_of(berth);

    if (is_errand(seat))
        seat_dismiss(berth);
    booking_close(&seat->own);
    offer_free(&seat->offer);
    terrain_free(&seat->terrain);
    free(seat->parcels);
    free(seat);
}

void seat_fill_backend(Backend *backend)
{
    backend->reserve = seat_reserve;
    backend->vet_step = seat_vet_step;
    backend->open = seat_open;
    backend->put_inputs = seat_put_inputs;
    backend->execute = seat_execute;
    backend->collect = seat_collect;
    backend->close = seat_close;
    backend->end_step = seat_dismiss;
}
