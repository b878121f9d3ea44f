#include "base/base64.h"

#include <ctype.h>
#include <nettle/base64.h>

static bool append_decoded(void (*begin)(struct base64_decode_ctx *), Buffer *out, Bytes text)
{
    size_t size = BASE64_DECODE_LENGTH(text.size);
    uint8_t *room = (uint8_t *)buffer_reserve(out, size);
    struct base64_decode_ctx decoder;

    begin(&decoder);
    if (!base64_decode_update(&decoder, &size, room, text.size, text.data) ||
        !base64_decode_final(&decoder))
        return false;
    buffer_commit(out, size);
    return true;
}

bool base64_append_decoded(Buffer *out, Bytes text)
{
    return append_decoded(base64_decode_init, out, text);
}

bool base64url_append_decoded(Buffer *out, Bytes text)
{
    AUTO(buffer_free) Buffer padded = { 0 };

    for (size_t i = 0; i < text.size; i++)
        if (isspace((unsigned char)text.data[i]) || text.data[i] == '=')
            return false;
    buffer_append(&padded, text);
    buffer_append(&padded, bytes_head(bytes_of("=="), -text.size % 4));
    return text.size % 4 != 1 && append_decoded(base64url_decode_init, out, buffer_bytes(&padded));
}

json_t *base64_to_json(Bytes bytes)
{
    AUTO(buffer_free) Buffer text = { 0 };
    size_t size = BASE64_ENCODE_RAW_LENGTH(bytes.size);

    base64_encode_raw(buffer_reserve(&text, size), bytes.size, (const uint8_t *)bytes.data);
    return json_stringn_nocheck(text.data, size);
}
