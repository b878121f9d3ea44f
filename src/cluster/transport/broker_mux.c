#include "cluster/transport/broker_mux.h"

#include <sys/eventfd.h>

#include "base/alloc.h"
#include "base/clock.h"

enum { OUTAGE_MS = 30000 };

typedef struct BrokerMux {
    Broker *broker;
    TickHandler on_tick;
    void *context;
    int stop_fd;
    _Atomic uint64_t last_tick_ms;
    ChannelMux *mux;
    char *tick_subject;
    pthread_t tick_thread;
} BrokerMux;

static void send_frame(void *context, const char *subject, const char *bounce, Bytes body)
{
    broker_send(((BrokerMux *)context)->broker, subject, bounce, body);
}

static bool is_connected(void *context)
{
    return broker_is_connected(((BrokerMux *)context)->broker);
}

static void tick(const BrokerMux *self, bool is_outage)
{
    mux_tick(self->mux, is_outage);
    self->on_tick(self->context, is_outage);
}

/* Ticks that were delayed and arrive together count as one. */
static void on_message(void *context, const NatsMessage *incoming)
{
    BrokerMux *self = context;

    if (strcmp(incoming->subject, self->tick_subject) != 0) {
        mux_receive(self->mux, incoming->subject, incoming->body);
    } else if (clock_now_ms() >= self->last_tick_ms + TICK_MS * 3 / 4) {
        self->last_tick_ms = clock_now_ms();
        tick(self, false);
    }
}

static void *send_ticks(void *context)
{
    BrokerMux *self = context;

    while (cancel_wait(CANCEL_NEVER, self->stop_fd, TICK_MS) == -ERROR_TIMEOUT) {
        broker_send(self->broker, self->tick_subject, NULL, bytes_of(""));
        if (clock_now_ms() >= self->last_tick_ms + OUTAGE_MS)
            tick(self, true);
    }
    return NULL;
}

static void free_parts(BrokerMux *self)
{
    fd_close(&self->stop_fd);
    mux_release(self->mux);
    free(self->tick_subject);
    free(self);
}

int broker_mux_new(Broker *broker, const Id *address, TickHandler on_tick, void *context,
                   ChannelMux **ret_mux, Error *err)
{
    AUTO_FREE char *subject = alloc_printf(FRAME_PREFIX "%s.>", address->text);
    BrokerMux *self = alloc_zeroed(sizeof(*self));

    *self = (BrokerMux){ broker, on_tick, context, eventfd(0, EFD_CLOEXEC),
                         .last_tick_ms = clock_now_ms() };
    self->mux = mux_new(address, (Carrier){ send_frame, is_connected, self });
    self->tick_subject = alloc_printf(FRAME_PREFIX "%s.tick", address->text);
    if (self->stop_fd < 0 || (errno = pthread_create(&self->tick_thread, NULL, send_ticks, self))) {
        error_format(err, ERROR_FAILED, errno, "start a thread");
        free_parts(self);
        return error_return(err);
    }
    *ret_mux = self->mux;
    return broker_listen(broker, subject, on_message, self, err);
}

void broker_mux_free(ChannelMux *mux)
{
    if (!mux)
        return;

    BrokerMux *self = mux->carrier.context;
    eventfd_write(self->stop_fd, 1);
    pthread_join(self->tick_thread, NULL);
    free_parts(self);
}
