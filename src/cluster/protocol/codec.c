#include "cluster/protocol/codec.h"

#include <string.h>

#include "base/utf8.h"

enum { MAX_LABEL_BYTES = 4096 };

Wire wire_reader(Bytes bytes)
{
    Wire wire = { .is_reading = true };

    buffer_append(&wire.bytes, bytes);
    return wire;
}

void wire_free(Wire *wire)
{
    buffer_free(&wire->bytes);
    *wire = (Wire){ 0 };
}

bool wire_is_whole(const Wire *wire)
{
    return !wire->failed && wire->position == wire->bytes.size;
}

void wire_require(Wire *wire, bool condition)
{
    wire->failed |= wire->is_reading && !condition;
}

static Bytes take(Wire *wire, uint64_t size)
{
    Bytes rest = bytes_skip(buffer_bytes(&wire->bytes), wire->position);

    wire_require(wire, size <= rest.size);
    if (wire->failed)
        return bytes_of("");
    wire->position += size;
    return bytes_head(rest, size);
}

/* Seven bits a byte, the lowest first. The eighth says that more follow. */
uint64_t wire_value(Wire *wire, uint64_t value, uint64_t most)
{
    if (!wire->is_reading) {
        uint64_t rest = value;
        do {
            char byte = (char)((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
            buffer_append(&wire->bytes, (Bytes){ &byte, 1 });
        } while (rest >>= 7);
        return value;
    }

    uint64_t byte = 0x80;
    value = 0;
    for (unsigned shift = 0; shift < 64 && (byte & 0x80); shift += 7) {
        byte = (unsigned char)*take(wire, 1).data;
        value |= (byte & 0x7f) << shift;
    }
    wire_require(wire, !(byte & 0x80) && value <= most);
    return wire->failed ? 0 : value;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a short field is a long one's beginning");

void wire_number(Wire *wire, void *field, size_t size, uint64_t most)
{
    uint64_t value = 0;

    memcpy(&value, field, size);
    value = wire_value(wire, value, most);
    if (wire->is_reading)
        memcpy(field, &value, size);
}

Bytes wire_bytes(Wire *wire, Bytes bytes, uint64_t most)
{
    uint64_t size = wire_value(wire, bytes.size, most);

    if (wire->is_reading)
        return take(wire, size);
    buffer_append(&wire->bytes, bytes);
    return bytes;
}

void wire_buffer(Wire *wire, Buffer *buffer, uint64_t most)
{
    Bytes bytes = wire_bytes(wire, buffer_bytes(buffer), most);

    if (wire->is_reading && bytes.size)
        buffer_append(buffer, bytes);
}

void wire_text(Wire *wire, char **text)
{
    Bytes bytes = wire_bytes(wire, bytes_of(*text), UINT64_MAX);

    if (!wire->is_reading)
        return;
    wire_require(wire, !memchr(bytes.data, '\0', bytes.size));
    *text = bytes_to_string(bytes);
}

void wire_optional(Wire *wire, char **text)
{
    if (wire_value(wire, *text != NULL, 1))
        wire_text(wire, text);
}

void wire_label(Wire *wire, char **text)
{
    Bytes bytes = wire_bytes(wire, utf8_head(bytes_of(*text), MAX_LABEL_BYTES), MAX_LABEL_BYTES);

    if (wire->is_reading)
        *text = utf8_printable(bytes);
}

bool wire_next(Wire *wire, size_t index, size_t count, size_t most)
{
    return wire_value(wire, index < count, index < most);
}

static void carry_list(Wire *wire, StrList *list, size_t most, void (*carry)(Wire *, char **))
{
    for (size_t i = 0; wire_next(wire, i, list->count, most); i++) {
        char *item = wire->is_reading ? NULL : list->items[i];

        carry(wire, &item);
        if (wire->is_reading)
            strlist_adopt(list, item);
    }
}

void wire_list(Wire *wire, StrList *list)
{
    carry_list(wire, list, SIZE_MAX, wire_text);
}

void wire_labels(Wire *wire, StrList *list, size_t most)
{
    carry_list(wire, list, most, wire_label);
}

void wire_chars(Wire *wire, char *array, size_t size)
{
    Bytes bytes = wire_bytes(wire, bytes_of(wire->is_reading ? "" : array), size - 1);

    if (wire->is_reading)
        utf8_copy_printable(array, size, bytes);
}

void wire_word(Wire *wire, const char **word, const char *const *words)
{
    Bytes bytes = wire_bytes(wire, bytes_of(*word), MAX_LABEL_BYTES);

    if (!wire->is_reading)
        return;
    while (words[1] && !bytes_equal(bytes, *words))
        words++;
    wire_require(wire, bytes_equal(bytes, *words));
    *word = *words;
}

void wire_hash(Wire *wire, Sha256 *hash)
{
    WIRE_CHARS(wire, hash->text);
    wire_require(wire, strspn(hash->text, "0123456789abcdef") == sizeof(hash->text) - 1);
}
