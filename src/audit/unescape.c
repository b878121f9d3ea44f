#include "audit/unescape.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum {
    MAX_ESCAPE_BYTES = 12,
    MAX_PENDING = 32,
};

typedef struct Unescaper {
    SymbolHandler emit;
    void *context;
    Symbol pending[MAX_PENDING]; /* that may yet prove to be part of an escape */
    size_t count;
} Unescaper;

typedef struct Meaning {
    uint32_t value;
    bool is_code_point; /* or else a byte */
} Meaning;

static const struct {
    Bytes opening;
    Bytes closing;
    size_t digits; /* or 0 for any number */
    unsigned base;
    bool is_code_point;
} numeric_escapes[] = {
    { BYTES("\\x"), BYTES(""), 2, 16, false }, { BYTES("\\u"), BYTES(""), 4, 16, true },
    { BYTES("\\U"), BYTES(""), 8, 16, true },  { BYTES("\\"), BYTES(""), 3, 8, false },
    { BYTES("%"), BYTES(""), 2, 16, false },   { BYTES("&#"), BYTES(";"), 0, 10, true },
    { BYTES("&#x"), BYTES(";"), 0, 16, true },
};

static const struct {
    const char *name;
    char byte;
} entities[] = {
    { "&amp;", '&' },  { "&lt;", '<' },    { "&gt;", '>' },
    { "&quot;", '"' }, { "&apos;", '\'' }, { "&nbsp;", ' ' },
};

static bool may_open(unsigned char byte)
{
    return byte == '\\' || byte == '%' || byte == '&' || byte == 0xC2 || byte == 0xC3 ||
           byte == 0xED;
}

static bool read_digits(Bytes digits, unsigned base, uint32_t *ret_value)
{
    *ret_value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        unsigned char c = (unsigned char)digits.data[i];
        unsigned digit = isdigit(c) ? c & 0xFU : isxdigit(c) ? (c | 0x20U) - 'a' + 10 : base;

        if (digit >= base)
            return false;
        *ret_value = *ret_value * base + digit;
    }
    return digits.size > 0;
}

static bool read_numeric(Bytes text, Meaning *ret_meaning)
{
    for (size_t i = 0; i < ARRAY_SIZE(numeric_escapes); i++) {
        Bytes opening = numeric_escapes[i].opening;
        Bytes closing = numeric_escapes[i].closing;
        size_t frame = opening.size + closing.size;

        if (text.data[0] != opening.data[0] || text.size <= frame ||
            (numeric_escapes[i].digits && text.size != frame + numeric_escapes[i].digits) ||
            !bytes_same(bytes_tail(text, closing.size), closing) ||
            !bytes_same(bytes_head(text, opening.size), opening) ||
            !read_digits((Bytes){ text.data + opening.size, text.size - frame },
                         numeric_escapes[i].base, &ret_meaning->value))
            continue;
        ret_meaning->is_code_point = numeric_escapes[i].is_code_point;
        return ret_meaning->value <= (ret_meaning->is_code_point ? 0x10FFFF : 0xFF);
    }
    return false;
}

static bool read_named(Bytes text, Meaning *ret_meaning)
{
    static const char letters[] = "abeEfnrtv";
    static const char controls[] = "\a\b\033\033\f\n\r\t\v";

    if (text.size == 2 && text.data[0] == '\\') {
        const char *letter = memchr(letters, text.data[1], sizeof(letters) - 1);

        *ret_meaning =
            (Meaning){ (unsigned char)(letter ? controls[letter - letters] : text.data[1]), false };
        return letter || !isalnum((unsigned char)text.data[1]);
    }
    for (size_t i = 0; text.data[text.size - 1] == ';' && i < ARRAY_SIZE(entities); i++) {
        *ret_meaning = (Meaning){ (unsigned char)entities[i].byte, false };
        if (bytes_equal(text, entities[i].name))
            return true;
    }
    return false;
}

/*
 * "\xe9" is a character in a str and a byte in a bytes object, so the characters up to U+00FF
 * become single bytes. JSON writes those beyond U+FFFF as two surrogates, which are joined.
 */
static bool read_utf8(Bytes text, Meaning *ret_meaning)
{
    const unsigned char *c = (const unsigned char *)text.data;

    if (text.size == 2 && (c[0] & 0xFE) == 0xC2 && (c[1] & 0xC0) == 0x80) {
        *ret_meaning = (Meaning){ (c[0] & 3U) << 6 | (c[1] & 0x3FU), false };
        return true;
    }
    if (text.size != 6 || c[0] != 0xED || (c[1] & 0xF0) != 0xA0 || c[3] != 0xED ||
        (c[4] & 0xF0) != 0xB0)
        return false;

    uint32_t high = (c[1] & 0xFU) << 6 | (c[2] & 0x3FU);
    uint32_t low = (c[4] & 0xFU) << 6 | (c[5] & 0x3FU);
    *ret_meaning = (Meaning){ 0x10000 + (high << 10 | low), true };
    return true;
}

static void push(Unescaper *unescaper, Symbol symbol);

static void push_meaning(Unescaper *unescaper, Meaning meaning, size_t start, size_t end)
{
    static const unsigned char leads[] = { 0, 0xC0, 0xE0, 0xF0 };
    uint32_t value = meaning.value;
    unsigned more = meaning.is_code_point ? (value > 0x7F) + (value > 0x7FF) + (value > 0xFFFF) : 0;

    push(unescaper, (Symbol){ start, end, (unsigned char)(leads[more] | value >> 6 * more) });
    while (more--)
        push(unescaper, (Symbol){ start, end, (unsigned char)(0x80 | (value >> 6 * more & 0x3F)) });
}

static void release(Unescaper *unescaper, size_t count)
{
    for (size_t i = 0; i < count; i++)
        unescaper->emit(unescaper->context, &unescaper->pending[i]);
    unescaper->count -= count;
    memmove(unescaper->pending, unescaper->pending + count, unescaper->count * sizeof(Symbol));
}

/* An escape is longer than its meaning, so looking at that again keeps the whole linear. */
static void push(Unescaper *unescaper, Symbol symbol)
{
    char tail[MAX_ESCAPE_BYTES];
    bool is_open = false;
    Meaning meaning;

    if (unescaper->count == MAX_PENDING)
        release(unescaper, MAX_PENDING / 2);
    unescaper->pending[unescaper->count++] = symbol;

    for (size_t size = 1; size <= MAX_ESCAPE_BYTES && size <= unescaper->count; size++) {
        const Symbol *first = &unescaper->pending[unescaper->count - size];
        Bytes text = { tail + MAX_ESCAPE_BYTES - size, size };

        tail[MAX_ESCAPE_BYTES - size] = (char)first->byte;
        if (!may_open(first->byte))
            continue;
        is_open = true;
        if (size > 1 && (read_named(text, &meaning) || read_numeric(text, &meaning) ||
                         read_utf8(text, &meaning))) {
            unescaper->count -= size;
            push_meaning(unescaper, meaning, first->start, symbol.end);
            return;
        }
    }
    if (!is_open)
        release(unescaper, unescaper->count);
}

void unescape(Bytes text, SymbolHandler emit, void *context)
{
    Unescaper unescaper = { .emit = emit, .context = context };

    for (size_t i = 0; i < text.size; i++) {
        Symbol symbol = { i, i + 1, (unsigned char)text.data[i] };

        if (unescaper.count || may_open(symbol.byte))
            push(&unescaper, symbol);
        else
            emit(context, &symbol);
    }
    release(&unescaper, unescaper.count);
}
