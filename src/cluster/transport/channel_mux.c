#include "cluster/transport/channel_mux.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/lock.h"

enum {
    WORD_KIND = 3,
    WORD_JOB,
    WORD_TOKEN,
};

static struct Bucket *bucket_of(ChannelMux *mux, const Id *job)
{
    return &mux->buckets[strtoul(job->text + sizeof(job->text) - 5, NULL, 16) % MUX_BUCKETS];
}

ChannelMux *mux_new(const Id *address, Carrier carrier)
{
    ChannelMux *mux = alloc_zeroed(sizeof(*mux));

    *mux = (ChannelMux){ carrier, *address, 1, .mutex = PTHREAD_MUTEX_INITIALIZER };
    return mux;
}

void mux_release(ChannelMux *mux)
{
    if (mux && --mux->users == 0)
        free(mux);
}

void mux_add(ChannelMux *mux, MuxEntry *entry)
{
    LOCK_GUARD(&mux->mutex);

    mux->users++;
    LIST_INSERT_HEAD(bucket_of(mux, &entry->job), entry, link);
}

void mux_send(const ChannelMux *mux, const Peer *peer, const Id *job, const char *kind,
              const char *bounce, Bytes body)
{
    char subject[160];

    snprintf(subject, sizeof(subject), FRAME_PREFIX "%s.%s.%s.%s", peer->address.text, kind,
             job->text, peer->token.text);
    if (mux->carrier.send)
        mux->carrier.send(mux->carrier.context, subject, bounce, body);
}

bool mux_is_connected(const ChannelMux *mux)
{
    return !mux->carrier.is_connected || mux->carrier.is_connected(mux->carrier.context);
}

void mux_tick(ChannelMux *mux, bool is_outage)
{
    LOCK_GUARD(&mux->mutex);

    for (size_t i = 0; i < MUX_BUCKETS; i++)
        for (MuxEntry *one = LIST_FIRST(&mux->buckets[i]); one; one = LIST_NEXT(one, link))
            (is_outage ? one->ops->on_outage : one->ops->on_tick)(one);
}

void mux_disconnect(ChannelMux *mux)
{
    pthread_mutex_lock(&mux->mutex);
    mux->carrier = (Carrier){ 0 };
    pthread_mutex_unlock(&mux->mutex);
    mux_tick(mux, true);
}

/* With no token, whoever has the job. */
static MuxEntry *find_entry(ChannelMux *mux, const Id *job, const Id *token)
{
    for (MuxEntry *one = LIST_FIRST(bucket_of(mux, job)); one; one = LIST_NEXT(one, link))
        if (strcmp(one->job.text, job->text) == 0 &&
            (!token || strcmp(one->peer.token.text, token->text) == 0))
            return one;
    return NULL;
}

/* Every frame but "end" begins with its sender's address, who is told if there is no channel. */
void mux_receive(ChannelMux *mux, const char *subject, Bytes body)
{
    Bytes kind = subject_word(subject, WORD_KIND);
    bool is_call = bytes_equal(kind, "call");
    Peer sender = { 0 };
    Id job;

    if (!subject_id(subject, WORD_JOB, &job) || !subject_id(subject, WORD_TOKEN, &sender.token))
        return;

    AUTO_FREE char *address = bytes_to_string(bytes_head(body, sizeof(Id) - 1));
    bool has_sender = id_parse(address, &sender.address);
    LOCK_GUARD(&mux->mutex);
    MuxEntry *entry = find_entry(mux, &job, is_call ? NULL : &sender.token);
    bool is_taken = entry != NULL;

    if (entry && bytes_equal(kind, "end"))
        entry->ops->end(entry);
    else if (entry && is_call)
        is_taken = has_sender && entry->ops->on_call(entry, &sender);
    else if (entry)
        is_taken = entry->ops->on_frame(entry, kind, bytes_skip(body, sizeof(Id) - 1));
    if (has_sender && !is_taken)
        mux_send(mux, &sender, &job, "end", NULL, bytes_of(""));
}
