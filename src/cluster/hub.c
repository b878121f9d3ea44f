#include "cluster/hub.h"

#include <string.h>
#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/lock.h"
#include "cluster/internal.h"

enum { OUTAGE_MS = 30000 };

struct Bucket *hub_bucket(Hub *hub, const Id *order)
{
    return &hub->buckets[strtoul(order->text + sizeof(order->text) - 5, NULL, 16) % HUB_BUCKETS];
}

void hub_send(const Hub *hub, const Peer *peer, const Id *order, const char *kind,
              const char *bounce, Bytes body)
{
    char subject[160];

    snprintf(subject, sizeof(subject), FRAME_PREFIX "%s.%s.%s.%s", peer->address.text, kind,
             order->text, peer->token.text);
    broker_send(hub->broker, subject, bounce, body);
}

static void visit_lines(Hub *hub, void (*visit)(Line *line))
{
    for (size_t i = 0; i < HUB_BUCKETS; i++)
        for (Line *line = LIST_FIRST(&hub->buckets[i]); line; line = LIST_NEXT(line, link))
            visit(line);
}

/* Those that were held up together count as one. */
static bool count_tick(Hub *hub)
{
    LOCK_GUARD(&hub->mutex);

    if (clock_now_ms() - hub->last_tick_ms < TICK_MS * 3 / 4)
        return false;
    hub->last_tick_ms = clock_now_ms();
    visit_lines(hub, line_on_tick);
    return true;
}

/* With no token, whoever has the order. */
static Line *find_line(Hub *hub, const Id *order, const Id *token)
{
    for (Line *line = LIST_FIRST(hub_bucket(hub, order)); line; line = LIST_NEXT(line, link))
        if (strcmp(line->order.text, order->text) == 0 &&
            (!token || strcmp(line->peer.token.text, token->text) == 0))
            return line;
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
    Line *line = find_line(hub, &order, is_call ? NULL : &sender.token);

    if (line && bytes_equal(kind, "end"))
        line_end(line);
    else if (line && !is_call && !line->flow.has_ended)
        line_on_frame(line, kind, bytes_skip(mail->body, sizeof(Id) - 1));
    else if (has_sender && !(line && is_call && line_on_call(line, &sender)))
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
    visit_lines(hub, line_end);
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
