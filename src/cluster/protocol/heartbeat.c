#include "cluster/protocol/heartbeat.h"

#include <string.h>

#include "base/utf8.h"
#include "cluster/transport/broker.h"
#include "sandbox/isolation.h"

static const char *const state_names[] = { "ready", "draining", "broken", "gone", "mismatched" };

static const struct {
    const char *name;
    size_t offset;
    json_int_t most;
} counts[] = {
    { "slots", offsetof(Heartbeat, slots), 65536 },
    { "busy", offsetof(Heartbeat, busy), INT32_MAX },
    { "max_sessions", offsetof(Heartbeat, max_sessions), INT32_MAX },
    { "sessions", offsetof(Heartbeat, sessions), INT32_MAX },
    { "orders", offsetof(Heartbeat, jobs), CODEC_LARGE },
    { "cache_bytes", offsetof(Heartbeat, cache_bytes), CODEC_LARGE },
};

json_t *heartbeat_to_json(const Heartbeat *heartbeat)
{
    json_t *object =
        json_pack("{ss so ss ss ss}", "id", heartbeat->id.text, "host",
                  json_from_text(heartbeat->host), "version", heartbeat->version, "protocol",
                  heartbeat->protocol, "state", state_names[heartbeat->state]);

    if (heartbeat->state == WORKER_MISMATCHED)
        return object;
    json_object_set_new(object, "problem",
                        *heartbeat->problem ? json_from_text(heartbeat->problem) : json_null());
    json_object_set_new(object, "isolation", json_string(heartbeat->isolation));
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
        json_object_set_new(
            object, counts[i].name,
            json_integer(*(const json_int_t *)((const char *)heartbeat + counts[i].offset)));
    return object;
}

void heartbeat_write(const Heartbeat *heartbeat, Bytes adverts, Buffer *out)
{
    json_t *object = heartbeat_to_json(heartbeat);

    json_object_set_new(object, "stamp", json_string(heartbeat->stamp.text));

    AUTO_FREE char *line = json_to_line(object);
    buffer_printf(out, "%s\n", line);
    buffer_append(out, adverts);
}

#define READ_TEXT(object, key, array)                                                              \
    utf8_copy_printable(array, sizeof(array), bytes_of(json_text_at(object, key)))

static bool read_details(const json_t *object, Heartbeat *heartbeat)
{
    READ_TEXT(object, "problem", heartbeat->problem);
    READ_TEXT(object, "isolation", heartbeat->isolation);
    READ_TEXT(object, "stamp", heartbeat->stamp.text);
    for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
        json_int_t count = json_integer_value(json_object_get(object, counts[i].name));
        if (count < 0 || count > counts[i].most)
            return false;
        *(json_int_t *)((char *)heartbeat + counts[i].offset) = count;
    }
    for (heartbeat->state = 0; heartbeat->state < WORKER_MISMATCHED; heartbeat->state++)
        if (bytes_equal(bytes_of(json_text_at(object, "state")), state_names[heartbeat->state]))
            return isolation_find(heartbeat->isolation) < ISOLATION_COUNT;
    return false;
}

bool heartbeat_read(Bytes *message, Heartbeat *ret_heartbeat)
{
    Bytes line = bytes_split(message, '\n');
    json_auto_t *object = json_loadb(line.data, line.size, 0, NULL);

    *ret_heartbeat = (Heartbeat){ .state = WORKER_MISMATCHED };
    READ_TEXT(object, "host", ret_heartbeat->host);
    READ_TEXT(object, "version", ret_heartbeat->version);
    READ_TEXT(object, "protocol", ret_heartbeat->protocol);
    return id_parse(bytes_of(json_text_at(object, "id")).data, &ret_heartbeat->id) &&
           (strcmp(ret_heartbeat->protocol, PROTOCOL) != 0 || read_details(object, ret_heartbeat));
}
