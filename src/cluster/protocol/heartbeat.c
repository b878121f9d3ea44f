#include "cluster/protocol/heartbeat.h"

#include <string.h>

#include "base/utf8.h"
#include "cluster/transport/broker.h"

static const char *const state_names[] = { "ready", "draining", "broken", "gone", "mismatched" };

static const struct {
    const char *name;
    size_t offset;
    json_int_t most;
} counts[] = {
    { "slots", offsetof(Card, slots), 65536 },
    { "busy", offsetof(Card, busy), INT32_MAX },
    { "max_sessions", offsetof(Card, max_sessions), INT32_MAX },
    { "sessions", offsetof(Card, sessions), INT32_MAX },
    { "orders", offsetof(Card, orders), WIRE_LARGE },
    { "cache_bytes", offsetof(Card, cache_bytes), WIRE_LARGE },
};

json_t *card_to_json(const Card *card)
{
    json_t *object = json_pack("{ss so ss ss ss}", "id", card->id.text, "host",
                               json_from_text(card->host), "version", card->version, "protocol",
                               card->protocol, "state", state_names[card->state]);

    if (card->state == WORKER_MISMATCHED)
        return object;
    json_object_set_new(object, "problem",
                        *card->problem ? json_from_text(card->problem) : json_null());
    json_object_set_new(object, "isolation", json_string(card->isolation));
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        json_object_set_new(
            object, counts[i].name,
            json_integer(*(const json_int_t *)((const char *)card + counts[i].offset)));
    return object;
}

void card_write(const Card *card, Bytes offers, Buffer *out)
{
    json_t *object = card_to_json(card);

    json_object_set_new(object, "stamp", json_string(card->stamp.text));

    AUTO_FREE char *line = json_to_line(object);
    buffer_printf(out, "%s\n", line);
    buffer_append(out, offers);
}

#define READ_TEXT(object, key, array)                                                              \
    utf8_copy_printable(array, sizeof(array), bytes_of(json_text_at(object, key)))

static bool read_details(const json_t *object, Card *card)
{
    READ_TEXT(object, "problem", card->problem);
    READ_TEXT(object, "isolation", card->isolation);
    READ_TEXT(object, "stamp", card->stamp.text);
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
        json_int_t count = json_integer_value(json_object_get(object, counts[i].name));
        if (count < 0 || count > counts[i].most)
            return false;
        *(json_int_t *)((char *)card + counts[i].offset) = count;
    }
    for (card->state = 0; card->state < WORKER_MISMATCHED; card->state++)
        if (bytes_equal(bytes_of(json_text_at(object, "state")), state_names[card->state]))
            return bytes_equal_any(bytes_of(card->isolation), WORDS("namespaces", "landlock"));
    return false;
}

bool card_read(Bytes *message, Card *ret_card)
{
    Bytes line = bytes_split(message, '\n');
    json_auto_t *object = json_loadb(line.data, line.size, 0, NULL);

    *ret_card = (Card){ .state = WORKER_MISMATCHED };
    READ_TEXT(object, "host", ret_card->host);
    READ_TEXT(object, "version", ret_card->version);
    READ_TEXT(object, "protocol", ret_card->protocol);
    return id_parse(bytes_of(json_text_at(object, "id")).data, &ret_card->id) &&
           (strcmp(ret_card->protocol, PROTOCOL) != 0 || read_details(object, ret_card));
}
