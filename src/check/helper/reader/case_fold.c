#include "check/helper/reader/case_fold.h"

#include <limits.h>
#include <wchar.h>
#include <wctype.h>

unsigned case_fold_next(Bytes *text)
{
    wchar_t character = (unsigned char)text->data[0];
    size_t size =
        character < 0x80 ? 1 : mbrtowc(&character, text->data, text->size, &(mbstate_t){ 0 });

    *text = bytes_skip(*text, size > text->size ? 1 : size);
    return (unsigned)character;
}

bool case_fold(Bytes text, char *out, size_t size)
{
    size_t used = 0;

    while (text.size) {
        unsigned character = case_fold_next(&text);

        if (used + MB_LEN_MAX >= size)
            return false;
        if (character > ' ' && character < 0x80) {
            out[used++] =
                (char)(character >= 'A' && character <= 'Z' ? character | 0x20 : character);
        } else if (character > 0xA0 && !iswspace(character)) {
            /* By way of the capital, since Greek has two small sigmas. */
            wchar_t small = (wchar_t)towlower(towupper(character));
            size_t written = wcrtomb(out + used, small, &(mbstate_t){ 0 });
            used += written > MB_LEN_MAX ? 0 : written;
        }
    }
    out[used] = '\0';
    return true;
}
