#include "cluster/transport/channel_mux.h"

#include <string.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"

enum { OUTAGE_MS = 30000 };

enum {
    WORD_KIND = 3,
    WORD_ORDER,
    WORD_TOKEN,
};

static struct Bucket *bucket_of(Hub *hub, const Id *order)
{
    return &hub->buckets[strtoul(order->text + sizeof(order->text) - 5, NULL, 16) % HUB_BUCKETS];
}

void hub_add(Hub *hub, Endpoint *endpoint)
{
    LOCK_GUARD(&hub->mutex);

    LIST_INSERT_HEAD(bucket_of(hub, &endpoint->order), endpoint, link);
}

void hub_send(const Hub *hub, const Peer *peer, const Id *order, const char *kind,
              const char *bounce, Bytes body)
{
    char subject[160];

    snprintf(subject, sizeof(subject), FRAME_PREFIX "%s.%s.%s.%s", peer->address.text, kind,
             order->text, peer->token.text);
    broker_send(hub->broker, subject, bounce, body);
}

static void tick_all(Hub *hub, bool is_outage)
{
    for (size_t i = 0; i < HUB_BUCKETS; i++)
        for (Endpoint *one = LIST_FIRST(&hub->buckets[i]); one; one = LIST_NEXT(one, link))
            (is_outage ? one->ops->end : one->ops->on_tick)(one);
}

/* Those that were held up together count as one. */
static bool count_tick(Hub *hub)
{
    LOCK_GUARD(&hub->mutex);

    if (clock_now_ms() - hub->last_tick_ms < TICK_MS * 3 / 4)
        return false;
    hub->last_tick_ms = clock_now_ms();
    tick_all(hub, false);
    return true;
}

/* With no token, whoever has the order. */
static Endpoint *find_endpoint(Hub *hub, const Id *order, const Id *token)
{
    for (Endpoint *one = LIST_FIRST(bucket_of(hub, order)); one; one = LIST_NEXT(one, link))
        if (strcmp(one->order.text, order->text) == 0 &&
            (!token || strcmp(one->peer.token.text, token->text) == 0))
            return one;
    return NULL;
}

/* All but an end begin with the address of their sender, who is told if there is no such line. */
static void route_frame(Hub *hub, const Mail *mail)
{
    Bytes kind = subject_word(mail->subject, WORD_KIND);
    bool is_call = bytes_equal(kind, "call");
    Peer sender = { 0 };
    Id order;

    if (!subject_id(mail->subject, WORD_ORDER, &order) ||
        !subject_id(mail->subject, WORD_TOKEN, &sender.token))
        return;

    AUTO_FREE char *address = bytes_to_string(bytes_head(mail->body, sizeof(Id) - 1));
    bool has_sender = id_parse(address, &sender.address);
    LOCK_GUARD(&hub->mutex);
    Endpoint *endpoint = find_endpoint(hub, &order, is_call ? NULL : &sender.token);
    bool is_taken = endpoint != NULL;

    if (endpoint && bytes_equal(kind, "end"))
        endpoint->ops->end(endpoint);
    else if (endpoint && is_call)
        is_taken = has_sender && endpoint->ops->on_call(endpoint, &sender);
    else if (endpoint)
        is_taken = endpoint->ops->on_frame(endpoint, kind, bytes_skip(mail->body, sizeof(Id) - 1));
    if (has_sender && !is_taken)
        hub_send(hub, &sender, &order, "end", NULL, bytes_of(""));
}

static void on_mail(void *context, const Mail *mail)
{
    Hub *hub = context;

    if (!bytes_equal(subject_word(mail->subject, WORD_KIND), "tick"))
        route_frame(hub, mail);
    else if (count_tick(hub))
        hub->on_tick(hub->context, false);
}

static bool give_up_lines(Hub *hub)
{
    LOCK_GUARD(&hub->mutex);

    if (clock_now_ms() - hub->last_tick_ms < OUTAGE_MS)
        return false;
    tick_all(hub, true);
    return true;
}

static void *keep_time(void *context)
{
    Hub *hub = context;
    AUTO_FREE char *subject = alloc_printf(FRAME_PREFIX "%s.tick", hub->address.text);

    while (cancel_wait(CANCEL_NEVER, hub->stop_fd, TICK_MS) == -ERROR_TIMEOUT) {
        broker_send(hub->broker, subject, NULL, bytes_of(""));
        if (give_up_lines(hub))
            hub->on_tick(hub->context, true);
    }
    return NULL;
}

int hub_new(Broker *broker, const Id *address, TickHandler on_tick, void *context, Hub **ret_hub,
            Error *err)
{
    AUTO_FREE char *subject = alloc_printf(FRAME_PREFIX "%s.>", address->text);
    AUTO_FREE Hub *hub = alloc_zeroed(sizeof(*hub));
    AUTO_CLOSE int stop_fd = eventfd(0, EFD_CLOEXEC);

    *hub = (Hub){ broker,
                  *address,
                  on_tick,
                  context,
                  .stop_fd = stop_fd,
                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                  .last_tick_ms = clock_now_ms() };
    if (stop_fd < 0 || (errno = pthread_create(&hub->timekeeper, NULL, keep_time, hub)))
        return error_errno(err, "start a thread");

    hub->stop_fd = TAKE_FD(stop_fd);
    *ret_hub = TAKE_PTR(hub);
    return broker_listen(broker, subject, on_mail, *ret_hub, err);
}

void hub_free(Hub *hub)
{
    if (!hub)
        return;
    eventfd_write(hub->stop_fd, 1);
    pthread_join(hub->timekeeper, NULL);
    close(hub->stop_fd);
    free(hub);
}
