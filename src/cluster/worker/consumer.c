#include "cluster/worker/consumer.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"

/* Then ADDRESS.TRADE. An order that comes there has its own subject, and a status this one. */
#define INBOX_PREFIX "cloche.pull."

enum {
    WORD_TRADE = 3,
    PULL_MS = 1000,
    OVERDUE_MS = 1500,
};

typedef struct Puller {
    Trade trade;
    bool is_established;
    uint64_t pulled_ms; /* 0 unless an answer is due */
} Puller;

struct Intake {
    Broker *broker;
    Id address;
    IntakeHooks hooks;
    pthread_mutex_t mutex;
    Puller *pullers;
    size_t count;
};

static Puller *find_puller(const Intake *intake, Bytes trade)
{
    for (size_t i = 0; i < intake->count; i++)
        if (bytes_equal(trade, intake->pullers[i].trade.name))
            return &intake->pullers[i];
    return NULL;
}

void intake_pull(Intake *intake)
{
    LOCK_GUARD(&intake->mutex);
    Appetite appetite = intake->hooks.appetite(intake->hooks.context);

    for (size_t i = 0; i < intake->count; i++) {
        Puller *puller = &intake->pullers[i];
        if (!puller->is_established || puller->pulled_ms ||
            !(trade_is_of_sessions(&puller->trade) ? appetite.for_sessions : appetite.for_runs))
            continue;

        AUTO_FREE char *inbox =
            alloc_printf(INBOX_PREFIX "%s.%s", intake->address.text, puller->trade.name);
        puller->pulled_ms = clock_now_ms();
        trade_pull(intake->broker, &puller->trade, inbox, PULL_MS);
    }
}

static void note_answer(Intake *intake, Bytes trade, const char *status)
{
    LOCK_GUARD(&intake->mutex);
    Puller *puller = find_puller(intake, trade);

    if (!puller)
        return;
    puller->pulled_ms = 0;
    if (status && strcmp(status, "408") != 0)
        puller->is_established = false;
}

static void on_mail(void *context, const Mail *mail)
{
    Intake *intake = context;
    Order order;

    if (mail->reply && order_parse(mail->subject, &order))
        intake->hooks.on_order(intake->hooks.context, &order, mail->reply);
    else if (mail->reply)
        broker_send(intake->broker, mail->reply, NULL, bytes_of(ORDER_DONE));
    note_answer(intake, subject_word(mail->subject, WORD_TRADE), mail->status);
    intake_pull(intake);
}

int intake_new(Broker *broker, const Id *address, IntakeHooks hooks, Intake **ret_intake,
               Error *err)
{
    AUTO_FREE char *subject = alloc_printf(INBOX_PREFIX "%s.*", address->text);

    *ret_intake = alloc_zeroed(sizeof(Intake));
    **ret_intake = (Intake){ broker, *address, hooks, .mutex = PTHREAD_MUTEX_INITIALIZER };
    return broker_listen(broker, subject, on_mail, *ret_intake, err);
}

void intake_free(Intake *intake)
{
    if (intake)
        free(intake->pullers);
    free(intake);
}

void intake_set_trades(Intake *intake, const char *isolation, const Offers *offers)
{
    LOCK_GUARD(&intake->mutex);
    Puller *pullers = NULL;
    size_t count = 0;

    for (size_t i = 0; i < 2 * offers->count; i++) {
        for (size_t j = 0; j <= offers->mount_sets.count; j++) {
            Puller fresh = { .trade = trade_of(isolation, i % 2, offers->items[i / 2].name,
                                               j ? offers->mount_sets.items[j - 1] : "") };
            const Puller *known = find_puller(intake, bytes_of(fresh.trade.name));
            *ARRAY_PUSH(pullers, count) = known ? *known : fresh;
        }
    }
    free(intake->pullers);
    intake->pullers = pullers;
    intake->count = count;
}

/* A broker that has restarted answers a pull with silence. */
static bool needs_mending(Intake *intake, const Puller *puller)
{
    LOCK_GUARD(&intake->mutex);

    return !puller->is_established ||
           (puller->pulled_ms && clock_now_ms() - puller->pulled_ms > OVERDUE_MS);
}

int intake_mend(Intake *intake, Error *err)
{
    for (size_t i = 0; i < intake->count && broker_is_connected(intake->broker); i++) {
        Puller *puller = &intake->pullers[i];

        if (!needs_mending(intake, puller))
            continue;
        if (trade_establish(intake->broker, &puller->trade, err) < 0)
            return error_return(err);

        LOCK_GUARD(&intake->mutex);
        puller->is_established = true;
        puller->pulled_ms = 0;
    }
    intake_pull(intake);
    return 0;
}
