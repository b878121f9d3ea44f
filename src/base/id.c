#include "base/id.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static const char digits[] = "0123456789abcdef";

void id_hex(const unsigned char *data, size_t size, char *out)
{
    for (size_t i = 0; i < size; i++) {
        *out++ = digits[data[i] >> 4];
        *out++ = digits[data[i] & 15];
    }
    *out = '\0';
}

Id id_new(void)
{
    unsigned char bits[16];
    Id id;

    /* An id is a capability, so a guessable one is worse than none. */
    if (TEMP_FAILURE_RETRY(getrandom(bits, sizeof(bits), 0)) != sizeof(bits))
        abort();
    id_hex(bits, sizeof(bits), id.text);
    return id;
}

bool id_parse(const char *text, Id *ret_id)
{
    size_t length = sizeof(ret_id->text) - 1;

    if (strspn(text, digits) != length || text[length] != '\0')
        return false;
    memcpy(ret_id->text, text, length + 1);
    return true;
}
