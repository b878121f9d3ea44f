#include "cluster/client/worker_registry.h"

#include <poll.h>
#include <string.h>

#include "backend/local/env_probe.h"
#include "base/lock.h"

enum {
    SILENT_TICKS = 7,
    MAX_MEMBERS = 4096,
    MAX_SEEN_NAMES = 1024,
};

typedef struct Member {
    Card card;
    Offers offers;
    Sha256 stamp; /* of those offers */
    unsigned silent_ticks;
} Member;

struct Roster {
    Broker *broker;
    const char *isolation;
    SlotsHandler on_slots;
    void *context;

    pthread_mutex_t mutex;
    Member *members; /* in order of arrival */
    size_t count;
    uint64_t slots;
    StrList seen_names;
    bool is_outage;
};

/* Until its offers are known, it is as good as absent. */
static bool is_ready(const Roster *roster, const Member *member)
{
    return member->card.state == WORKER_READY && *member->stamp.text &&
           bytes_equal_any(bytes_of(roster->isolation), WORDS("auto", member->card.isolation));
}

/* Of the strongest isolation that has the environment, as roster_find() chooses. */
static uint64_t count_slots(const Roster *roster, const char *environment)
{
    uint64_t with_namespaces = 0;
    uint64_t all = 0;

    for (size_t i = 0; i < roster->count; i++) {
        const Member *member = &roster->members[i];

        if (!is_ready(roster, member) ||
            (environment && !offers_find(&member->offers, environment)))
            continue;
        all += member->card.slots;
        with_namespaces +=
            strcmp(member->card.isolation, "namespaces") == 0 ? member->card.slots : 0;
    }
    return environment && with_namespaces ? with_namespaces : all;
}

static void recount(Roster *roster)
{
    uint64_t leftovers = 0;

    roster->slots = count_slots(roster, NULL);
    if (!roster->on_slots)
        return;
    for (size_t i = 0; i < roster->count; i++)
        leftovers += is_ready(roster, &roster->members[i]) ? 0 : roster->members[i].card.busy;
    roster->on_slots(roster->context, NULL, roster->slots, leftovers);
    for (size_t i = 0; i < roster->seen_names.count; i++) {
        const char *name = roster->seen_names.items[i];
        roster->on_slots(roster->context, name, count_slots(roster, name), leftovers);
    }
}

static void strike_off(Roster *roster, Member *member)
{
    offers_free(&member->offers);
    roster->count--;
    memmove(member, member + 1,
            (size_t)(roster->members + roster->count - member) * sizeof(*member));
}

static Member *enrol(Roster *roster, const Card *card)
{
    for (size_t i = 0; i < roster->count; i++)
        if (strcmp(roster->members[i].card.id.text, card->id.text) == 0)
            return &roster->members[i];
    if (roster->count == MAX_MEMBERS)
        return NULL;
    if (card->state == WORKER_MISMATCHED)
        broker_notice(roster->broker,
                      "the worker on %s gets no runs: it is Cloche %s with protocol %s, and this "
                      "is protocol " PROTOCOL,
                      card->host, card->version, card->protocol);
    roster->members = alloc_resize(roster->members, (roster->count + 1) * sizeof(Member));
    roster->members[roster->count] = (Member){ 0 };
    return &roster->members[roster->count++];
}

static void take_offers(Roster *roster, Member *member, Bytes bytes)
{
    AUTO(wire_free) Wire wire = wire_reader(bytes);
    AUTO(offers_free) Offers offers = { 0 };

    carry_offers(&wire, &offers);
    if (!wire_is_whole(&wire))
        return;
    for (size_t i = 0; i < offers.count && roster->seen_names.count < MAX_SEEN_NAMES; i++)
        if (!strlist_has(&roster->seen_names, offers.items[i].name))
            strlist_add(&roster->seen_names, offers.items[i].name);
    offers_free(&member->offers);
    member->offers = offers;
    member->stamp = member->card.stamp;
    offers = (Offers){ 0 };
}

static bool lacks_offers(const Member *member)
{
    return strcmp(member->stamp.text, member->card.stamp.text) != 0;
}

static void on_card(void *context, const Mail *mail)
{
    Roster *roster = context;
    Bytes rest = mail->body;
    Card card;

    if (!card_read(&rest, &card))
        return;

    LOCK_GUARD(&roster->mutex);
    Member *member = enrol(roster, &card);
    if (!member)
        return;

    /* Lesser news is counted at the next tick. */
    bool is_news = card.state != member->card.state || rest.size;
    member->card = card;
    member->silent_ticks = 0;
    if (card.state == WORKER_GONE)
        strike_off(roster, member);
    else if (rest.size && lacks_offers(member))
        take_offers(roster, member, rest);
    if (is_news)
        recount(roster);
}

static void call_roll(const Roster *roster)
{
    broker_send(roster->broker, ROLL_CALL_SUBJECT, NULL, bytes_of(PROTOCOL));
}

int roster_new(Broker *broker, const char *isolation, int patience_ms, SlotsHandler on_slots,
               void *context, Roster **ret_roster, Error *err)
{
    *ret_roster = alloc_zeroed(sizeof(Roster));
    **ret_roster =
        (Roster){ broker, isolation, on_slots, context, .mutex = PTHREAD_MUTEX_INITIALIZER };
    if (broker_listen(broker, CARD_SUBJECT, on_card, *ret_roster, err) < 0)
        return error_return(err);
    call_roll(*ret_roster);
    broker_flush(broker);
    poll(NULL, 0, patience_ms);
    return 0;
}

void roster_free(Roster *roster)
{
    if (!roster)
        return;
    for (size_t i = 0; i < roster->count; i++)
        offers_free(&roster->members[i].offers);
    free(roster->members);
    strlist_free(&roster->seen_names);
    free(roster);
}

void roster_on_tick(Roster *roster, bool is_outage)
{
    LOCK_GUARD(&roster->mutex);
    bool needs_roll_call = roster->is_outage && !is_outage;

    roster->is_outage = is_outage;
    for (size_t i = roster->count; i-- > 0;) {
        Member *member = &roster->members[i];

        needs_roll_call |= lacks_offers(member);
        if (++member->silent_ticks < SILENT_TICKS && !is_outage)
            continue;
        broker_notice(roster->broker, "the worker %.8s on %s has fallen silent",
                      member->card.id.text, member->card.host);
        strike_off(roster, member);
    }
    recount(roster);
    if (needs_roll_call)
        call_roll(roster);
}

static int explain_absence(const Roster *roster, Error *err)
{
    const Card *card = roster->count ? &roster->members[roster->count - 1].card : NULL;

    if (roster->is_outage)
        return error_set(err, ERROR_NO_WORKER, "find a worker: the broker is out of reach");
    if (card && card->state == WORKER_MISMATCHED)
        return error_set(err, ERROR_NO_WORKER,
                         "find a worker with this service's protocol " PROTOCOL
                         ": the one on %s is Cloche %s, with protocol %s",
                         card->host, card->version, card->protocol);
    if (card && card->state == WORKER_BROKEN)
        return error_set(err, ERROR_NO_WORKER, "find a worker: the one on %s can't run code: %s",
                         card->host, card->problem);
    if (card && card->state == WORKER_READY && !lacks_offers(&roster->members[roster->count - 1]))
        return error_set(err, ERROR_NO_WORKER,
                         "find a worker with isolation %s: the one on %s has %s (see --isolation)",
                         roster->isolation, card->host, card->isolation);
    return error_set(err, ERROR_NO_WORKER, "find a worker: none is alive and taking runs");
}

/* With no --environment, each worker's own default is as good as another's. */
Need roster_need(const RunConfig *config, const Tenant *tenant, const char *wanted,
                 Language language)
{
    const char *name = tenant_choose_environment(tenant, wanted);

    return (Need){ .environment = name ? name : config->environment,
                   .tenant = tenant,
                   .named_default = config->environment,
                   .mount_set = mount_set_of(tenant),
                   .language = language };
}

static bool is_open(const Need *need, const Offer *offer)
{
    return tenant_may_use(need->tenant, offer->name,
                          need->named_default ? strcmp(offer->name, need->named_default) == 0
                                              : offer->is_default);
}

/* Gives the first offer that suits. Where one falls short, `err` says how. */
static const Offer *search(const Roster *roster, const Need *need, const char *isolation,
                           Error *err)
{
    for (size_t i = 0; i < roster->count; i++) {
        const Member *member = &roster->members[i];
        const Offer *offer = offers_find(&member->offers, need->environment);

        if (!offer || !is_open(need, offer) || !is_ready(roster, member) ||
            strcmp(member->card.isolation, isolation) != 0 ||
            offer_check(offer, need->language, err) < 0)
            continue;
        if (*need->mount_set.text && !strlist_has(&member->offers.mount_sets, need->mount_set.text))
            error_format(err, ERROR_NO_WORKER, 0,
                         "find a worker whose config file gives the tenant %s the same mounts",
                         need->tenant->name);
        else if (!need->is_session || member->card.sessions < member->card.max_sessions)
            return offer;
        else
            error_format(err, ERROR_NO_WORKER, 0, "find a worker with room for one more session");
    }
    return NULL;
}

int roster_find(Roster *roster, Need *need, Offer *ret_offer, Error *err)
{
    static const char *const strongest_first[] = { "namespaces", "landlock" };
    const char *name = need->environment ? need->environment : DEFAULT_ENVIRONMENT;
    LOCK_GUARD(&roster->mutex);

    if (roster->slots == 0)
        return explain_absence(roster, err);

    /* Another tenant's is refused as one that was never there. */
    bool is_known =
        !need->environment ||
        (strlist_has(&roster->seen_names, name) &&
         tenant_may_use(need->tenant, name, bytes_equal(bytes_of(need->named_default), name)));
    error_format(err, is_known ? ERROR_NO_WORKER : ERROR_INVALID, 0,
                 is_known ? "find a worker that has the environment %.100s"
                          : "there is no environment \"%.100s\" on any worker",
                 name);
    for (size_t i = 0; i < ARRAY_SIZE(strongest_first); i++) {
        const char *isolation = need->isolation ? need->isolation : strongest_first[i];
        const Offer *offer = search(roster, need, isolation, err);

        if (!offer)
            continue;
        need->isolation = isolation;
        if (ret_offer)
            *ret_offer = offer_copy(offer, need->tenant);
        return 0;
    }
    return error_return(err);
}

Fleet roster_fleet(Roster *roster)
{
    LOCK_GUARD(&roster->mutex);
    Fleet fleet = { true, broker_is_connected(roster->broker), .slots = roster->slots };

    for (size_t i = 0; i < roster->count; i++) {
        const Member *member = &roster->members[i];

        fleet.busy += member->card.busy;
        if (member->card.state == WORKER_MISMATCHED)
            fleet.mismatched++;
        else
            ++*(is_ready(roster, member) ? &fleet.ready : &fleet.unready);
    }
    return fleet;
}

json_t *roster_describe_workers(Roster *roster)
{
    LOCK_GUARD(&roster->mutex);
    json_t *list = json_array();

    for (size_t i = 0; i < roster->count; i++) {
        const Offers *offers = &roster->members[i].offers;
        json_t *worker = card_to_json(&roster->members[i].card);
        json_t *environments = json_array();

        for (const Offer *offer = offers->items; offer && offer < offers->items + offers->count;
             offer++)
            json_array_append_new(environments, json_pack("{ss sb ss}", "name", offer->name,
                                                          "default", offer->is_default, "digest",
                                                          offer->inventory.digest.text));
        json_object_set_new(worker, "environments", environments);
        json_array_append_new(list, worker);
    }
    return json_pack("{so}", "workers", list);
}

json_t *roster_describe_environments(Roster *roster, const Need *need)
{
    const char *default_name = need->environment;
    AUTO(strlist_free) StrList names = { 0 };
    LOCK_GUARD(&roster->mutex);
    json_t *list = json_array();

    for (size_t i = 0; i < roster->count; i++) {
        const Offers *offers = &roster->members[i].offers;

        for (size_t j = 0; j < offers->count && is_ready(roster, &roster->members[i]); j++) {
            const Offer *offer = &offers->items[j];
            if (strlist_has(&names, offer->name) || !is_open(need, offer))
                continue;
            if (!default_name && offer->is_default)
                default_name = offer->name;
            strlist_add(&names, offer->name);
            json_array_append_new(
                list, survey_to_json(offer->name, bytes_equal(bytes_of(default_name), offer->name),
                                     offer->origin, &offer->inventory));
        }
    }
    return json_pack("{so}", "environments", list);
}
