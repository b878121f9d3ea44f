#include "base/base64.h"

#include <nettle/base64.h>

bool base64_append_decoded(Buffer *out, Bytes text)
{
    size_t size = BASE64_DECODE_LENGTH(text.size);
    uint8_t *room = (uint8_t *)buffer_reserve(out, size);
    struct base64_decode_ctx decoder;

    base64_decode_init(&decoder);
    if (!base64_decode_update(&decoder, &size, room, text.size, text.data) ||
        !base64_decode_final(&decoder))
        return false;
    buffer_commit(out, size);
    return true;
}

json_t *base64_to_json(Bytes bytes)
{
    AUTO(buffer_free) Buffer text = { 0 };
    size_t size = BASE64_ENCODE_RAW_LENGTH(bytes.size);

    base64_encode_raw(buffer_reserve(&text, size), bytes.size, (const uint8_t *)bytes.data);
    return json_stringn_nocheck(text.data, size);
}
