#include "cluster/protocol/codec.h"

#include <string.h>

#include "base/utf8.h"

enum { MAX_LABEL_BYTES = 4096 };

Codec codec_reader(Bytes bytes)
{
    Codec codec = { .is_reading = true };

    buffer_append(&codec.bytes, bytes);
    return codec;
}

void codec_free(Codec *codec)
{
    buffer_free(&codec->bytes);
    *codec = (Codec){ 0 };
}

bool codec_is_whole(const Codec *codec)
{
    return !codec->failed && codec->position == codec->bytes.size;
}

void codec_require(Codec *codec, bool condition)
{
    codec->failed |= codec->is_reading && !condition;
}

static Bytes take(Codec *codec, uint64_t size)
{
    Bytes rest = bytes_skip(buffer_bytes(&codec->bytes), codec->position);

    codec_require(codec, size <= rest.size);
    if (codec->failed)
        return bytes_of("");
    codec->position += size;
    return bytes_head(rest, size);
}

/* Seven bits a byte, the lowest first. The eighth says that more follow. */
uint64_t codec_value(Codec *codec, uint64_t value, uint64_t most)
{
    if (!codec->is_reading) {
        uint64_t rest = value;
        do {
            char byte = (char)((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
            buffer_append(&codec->bytes, (Bytes){ &byte, 1 });
        } while (rest >>= 7);
        return value;
    }

    uint64_t byte = 0x80;
    value = 0;
    for (unsigned shift = 0; shift < 64 && (byte & 0x80); shift += 7) {
        byte = (unsigned char)*take(codec, 1).data;
        value |= (byte & 0x7f) << shift;
    }
    codec_require(codec, !(byte & 0x80) && value <= most);
    return codec->failed ? 0 : value;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "codec_number() needs it");

void codec_number(Codec *codec, void *field, size_t size, uint64_t most)
{
    uint64_t value = 0;

    memcpy(&value, field, size);
    value = codec_value(codec, value, most);
    if (codec->is_reading)
        memcpy(field, &value, size);
}

Bytes codec_bytes(Codec *codec, Bytes bytes, uint64_t most)
{
    uint64_t size = codec_value(codec, bytes.size, most);

    if (codec->is_reading)
        return take(codec, size);
    buffer_append(&codec->bytes, bytes);
    return bytes;
}

void codec_buffer(Codec *codec, Buffer *buffer, uint64_t most)
{
    Bytes bytes = codec_bytes(codec, buffer_bytes(buffer), most);

    if (codec->is_reading && bytes.size)
        buffer_append(buffer, bytes);
}

void codec_text(Codec *codec, char **text)
{
    Bytes bytes = codec_bytes(codec, bytes_of(*text), UINT64_MAX);

    if (!codec->is_reading)
        return;
    codec_require(codec, !memchr(bytes.data, '\0', bytes.size));
    *text = bytes_to_string(bytes);
}

void codec_optional(Codec *codec, char **text)
{
    if (codec_value(codec, *text != NULL, 1))
        codec_text(codec, text);
}

void codec_label(Codec *codec, char **text)
{
    Bytes bytes = codec_bytes(codec, utf8_head(bytes_of(*text), MAX_LABEL_BYTES), MAX_LABEL_BYTES);

    if (codec->is_reading)
        *text = utf8_printable(bytes);
}

bool codec_next(Codec *codec, size_t index, size_t count, size_t most)
{
    return codec_value(codec, index < count, index < most);
}

static void codec_str_list(Codec *codec, StrList *list, size_t most,
                           void (*codec_item)(Codec *, char **))
{
    for (size_t i = 0; codec_next(codec, i, list->count, most); i++) {
        char *item = codec->is_reading ? NULL : list->items[i];

        codec_item(codec, &item);
        if (codec->is_reading)
            strlist_adopt(list, item);
    }
}

void codec_list(Codec *codec, StrList *list)
{
    codec_str_list(codec, list, SIZE_MAX, codec_text);
}

void codec_labels(Codec *codec, StrList *list, size_t most)
{
    codec_str_list(codec, list, most, codec_label);
}

void codec_chars(Codec *codec, char *array, size_t size)
{
    Bytes bytes = codec_bytes(codec, bytes_of(codec->is_reading ? "" : array), size - 1);

    if (codec->is_reading)
        utf8_copy_printable(array, size, bytes);
}

void codec_word(Codec *codec, const char **word, const char *const *words)
{
    Bytes bytes = codec_bytes(codec, bytes_of(*word), MAX_LABEL_BYTES);

    if (!codec->is_reading)
        return;
    while (words[1] && !bytes_equal(bytes, *words))
        words++;
    codec_require(codec, bytes_equal(bytes, *words));
    *word = *words;
}

void codec_hash(Codec *codec, Sha256 *hash)
{
    CODEC_CHARS(codec, hash->text);
    codec_require(codec, strspn(hash->text, "0123456789abcdef") == sizeof(hash->text) - 1);
}
