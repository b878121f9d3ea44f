/* The text of a string in an .xlsx file, from its runs. */
#pragma once

#include "base/bytes.h"

typedef struct RichText {
    Buffer text;
    bool in_reading_aid; /* Japanese furigana */
} RichText;

void rich_text_start(RichText *rich, const char *element);
void rich_text_end(RichText *rich, const char *element, Bytes text);
