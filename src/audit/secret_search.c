#include "audit/secret_search.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "audit/unescape.h"

enum {
    MIN_PART_BYTES = 16,
    MIN_LINE_LETTERS = 4, /* so that "}," and "-----" are no secrets */
    MIN_FRAGMENT_LETTERS = 6,
    MIN_END_LETTERS = 2,
    MIN_BASE64_BYTES = 6, /* any word is base64 of something */
    MIN_CUT_BYTES = 256,  /* a shorter text has ended by itself */
    BASE64_PHASES = 4,
};

enum {
    FRAGMENT_BEGINS = 1 << 0, /* a value or a line */
    FRAGMENT_ENDS = 1 << 1,
    FRAGMENT_HAS_LETTERS = 1 << 2,
};

/* Quoting, wrapping and indenting add and change these, so a run of them counts as one space. */
static bool is_separator(unsigned char byte)
{
    return byte <= ' ' || byte == 0x7F || byte == '\'' || byte == '"' || byte == '`' ||
           byte == '\\' || byte == '+';
}

static size_t count_letters(Bytes text)
{
    size_t count = 0;

    for (size_t i = 0; i < text.size; i++)
        count += isalnum((unsigned char)text.data[i]) || (unsigned char)text.data[i] > 0x7F;
    return count;
}

/* Without `fragments` it only counts. */
typedef struct Indexer {
    Fragments *fragments;
    size_t count;
} Indexer;

static void add_fragment(Indexer *indexer, Window window, size_t size, unsigned flags)
{
    indexer->count++;
    if (indexer->fragments)
        fragments_add(indexer->fragments, window, size, flags);
}

static bool has_letters(Bytes piece, size_t end, size_t size, size_t count)
{
    return count_letters((Bytes){ piece.data + end - size, size }) >= count;
}

/* Where the fragment ends by which a piece is known. An indent or a rule of dashes won't do. */
static size_t find_beginning(Bytes piece, size_t size)
{
    for (size_t end = size; end <= piece.size; end++)
        if (has_letters(piece, end, size, MIN_LINE_LETTERS))
            return end;
    return size;
}

/*
 * What lies within a line is there already, as part of its value. The short fragments of a value's
 * two ends have no flags, and count only beside a cut.
 */
static void add_piece(Indexer *indexer, Bytes piece, bool is_line)
{
    size_t size = MIN(piece.size, MAX_FRAGMENT_BYTES);
    size_t beginning = find_beginning(piece, size);
    Window window = { 0 };

    if (size < MIN_FRAGMENT_BYTES || (is_line && count_letters(piece) < MIN_LINE_LETTERS))
        return;
    for (size_t end = 1; end <= piece.size; end++) {
        unsigned flags =
            (end == beginning ? FRAGMENT_BEGINS : 0) | (end == piece.size ? FRAGMENT_ENDS : 0);

        window_push(&window, (unsigned char)piece.data[end - 1]);
        if (end < MIN_FRAGMENT_BYTES || (is_line && !flags))
            continue;
        if (end >= size && has_letters(piece, end, size, MIN_FRAGMENT_LETTERS))
            flags |= FRAGMENT_HAS_LETTERS;
        if (end >= size || has_letters(piece, end, end, MIN_END_LETTERS))
            add_fragment(indexer, window, MIN(end, size), flags);
    }
    for (size_t shorter = MIN_FRAGMENT_BYTES; !is_line && shorter < size; shorter++)
        if (has_letters(piece, piece.size, shorter, MIN_END_LETTERS))
            add_fragment(indexer, window, shorter, 0);
}

static void append_normalized(void *context, const Symbol *next)
{
    Buffer *out = context;

    if (!is_separator(next->byte))
        buffer_append(out, (Bytes){ (const char *)&next->byte, 1 });
    else if (out->size && out->data[out->size - 1] != ' ')
        buffer_append(out, bytes_of(" "));
}

static Bytes normalize(Bytes text, Buffer *room)
{
    room->size = 0;
    unescape(text, append_normalized, room);
    return bytes_trim(buffer_bytes(room));
}

static void add_value(Indexer *indexer, Bytes value)
{
    AUTO(buffer_free) Buffer room = { 0 };
    Bytes normalized = normalize(value, &room);

    add_piece(indexer, value, false);
    if (!bytes_same(normalized, value))
        add_piece(indexer, normalized, false);
    for (Bytes rest = value; rest.size;) {
        Bytes line = bytes_head(rest, strcspn(rest.data, "\r\n"));

        if (line.size < value.size) {
            add_piece(indexer, bytes_trim(line), true);
            add_piece(indexer, normalize(line, &room), true);
        }
        rest = bytes_skip(rest, MIN(line.size + 1, rest.size));
    }
}

void secret_search_prepare(const StrList *values, Fragments *ret_fragments)
{
    Indexer indexer = { 0 };

    for (size_t i = 0; i < values->count; i++)
        add_value(&indexer, bytes_of(values->items[i]));
    fragments_init(ret_fragments, indexer.count);
    indexer.fragments = ret_fragments;
    for (size_t i = 0; i < values->count; i++)
        add_value(&indexer, bytes_of(values->items[i]));
}

/* One decoding of the text, as far as it has got. */
typedef struct Decoding {
    Window window;
    size_t count;
    size_t starts[MIN_PART_BYTES]; /* in the text, of its latest bytes */
    size_t chain_end;              /* `count` at the latest fragment of full size */
    size_t chain_start;            /* in the text, of the fragments that led up to that one */
    size_t chain_letters;          /* how many of them had letters */
    bool is_chain_secret;
    size_t marked_end;
} Decoding;

typedef struct Search {
    const Fragments *fragments;
    Bytes text;
    Extent extent;
    char *marks;
    bool has_found;

    Decoding literal;
    Decoding normalized;
    Decoding base64[BASE64_PHASES]; /* a group of four characters may start anywhere */
    unsigned char sextets[256];
    size_t sextet_count;
    unsigned last_sextet;
    size_t last_sextet_start;
} Search;

static bool is_beside_cut(Bytes text, size_t start, size_t end)
{
    static const Bytes marks[] = { BYTES("..."), BYTES("…"), BYTES("\n[..."), BYTES("...]\n") };

    for (const Bytes *mark = marks; mark < marks + ARRAY_SIZE(marks); mark++)
        if ((text.size - end >= mark->size && text.data[end] == mark->data[0] &&
             memcmp(text.data + end, mark->data, mark->size) == 0) ||
            (start >= mark->size && text.data[start - mark->size] == mark->data[0] &&
             memcmp(text.data + start - mark->size, mark->data, mark->size) == 0))
            return true;
    return end == text.size && text.size >= MIN_CUT_BYTES;
}

/*
 * A long secret shows as a chain of fragments, each a byte on from the last. Returns whether to
 * mark it up to here. The quotes and spaces around a part of a secret are left alone.
 */
static bool extend_chain(const Search *search, Decoding *decoding, size_t start, size_t end,
                         unsigned flags)
{
    if (decoding->chain_end != decoding->count - 1) {
        if (is_separator(decoding->window.older >> 56) && !(flags & FRAGMENT_BEGINS))
            return false;
        decoding->chain_start = start;
        decoding->chain_letters = 0;
        decoding->is_chain_secret = false;
    }
    decoding->chain_end = decoding->count;
    decoding->chain_letters += (flags & FRAGMENT_HAS_LETTERS) != 0;
    decoding->is_chain_secret = decoding->is_chain_secret || (flags & FRAGMENT_BEGINS) ||
                                (search->extent == EXTENT_ANY_PART && decoding->chain_letters &&
                                 (decoding->chain_letters > MIN_PART_BYTES - MAX_FRAGMENT_BYTES ||
                                  is_beside_cut(search->text, decoding->chain_start, end)));
    return decoding->is_chain_secret &&
           (!is_separator(decoding->window.newest & 0xFF) || (flags & FRAGMENT_ENDS));
}

static void on_fragment(Search *search, Decoding *decoding, size_t size, unsigned flags, size_t end)
{
    size_t start = decoding->starts[(decoding->count - size) % ARRAY_SIZE(decoding->starts)];

    if (size == MAX_FRAGMENT_BYTES) {
        if (!extend_chain(search, decoding, start, end, flags))
            return;
        start = MAX(decoding->chain_start, decoding->marked_end);
        decoding->marked_end = end;
    } else if (!(flags & FRAGMENT_BEGINS) &&
               !(search->extent == EXTENT_ANY_PART && is_beside_cut(search->text, start, end))) {
        return;
    }
    search->has_found |= search->extent != EXTENT_WHOLE || (flags & FRAGMENT_ENDS);
    if (search->marks)
        memset(search->marks + start, 1, end - start);
}

static void look_up(Search *search, Decoding *decoding, unsigned sizes, size_t end)
{
    for (size_t size = MIN_FRAGMENT_BYTES; sizes >> size && size <= decoding->count; size++) {
        int flags =
            sizes >> size & 1 ? fragments_find(search->fragments, decoding->window, size) : -1;

        if (flags >= 0)
            on_fragment(search, decoding, size, (unsigned)flags, end);
    }
}

static inline void read_symbol(Search *search, Decoding *decoding, Symbol symbol, size_t min_size)
{
    window_push(&decoding->window, symbol.byte);
    decoding->starts[decoding->count++ % ARRAY_SIZE(decoding->starts)] = symbol.start;

    unsigned sizes = *fragments_sizes(search->fragments, decoding->window) >> min_size << min_size;
    if (sizes)
        look_up(search, decoding, sizes, symbol.end);
}

/* Of the standard alphabet or that for URLs. Any other byte ends a secret as well as a 0 does. */
static void list_sextets(unsigned char *sextets)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    for (size_t i = 0; alphabet[i]; i++)
        sextets[(unsigned char)alphabet[i]] = (unsigned char)i;
    sextets['-'] = sextets['+'];
    sextets['_'] = sextets['/'];
}

/* As the second, third or fourth of a group, a character completes a byte. */
static void read_base64(Search *search, Symbol symbol)
{
    unsigned sextet = search->sextets[symbol.byte];
    unsigned bits = search->last_sextet << 6 | sextet;

    for (size_t place = 1; place < BASE64_PHASES; place++)
        read_symbol(search, &search->base64[(search->sextet_count - place) % BASE64_PHASES],
                    (Symbol){ search->last_sextet_start, symbol.end,
                              (unsigned char)(bits >> (6 - 2 * place)) },
                    MIN_BASE64_BYTES);
    search->sextet_count++;
    search->last_sextet = sextet;
    search->last_sextet_start = symbol.start;
}

static void read_unescaped(void *context, const Symbol *next)
{
    Search *search = context;
    Symbol symbol = *next;

    if (search->extent != EXTENT_WHOLE && symbol.byte != '\n' && symbol.byte != '\r')
        read_base64(search, symbol);
    if (is_separator(symbol.byte))
        symbol.byte = ' ';
    if (symbol.byte != ' ' || (search->normalized.window.newest & 0xFF) != ' ')
        read_symbol(search, &search->normalized, symbol, MIN_FRAGMENT_BYTES);
}

/* The text is also read as it stands: after a "%" or a "\", a secret may look like an escape. */
bool secret_search(const Fragments *fragments, Bytes text, Extent extent, char *marks)
{
    Search search = { .fragments = fragments, .text = text, .extent = extent };

    search.marks = marks;
    list_sextets(search.sextets);
    for (size_t i = 0; i < text.size; i++)
        read_symbol(&search, &search.literal, (Symbol){ i, i + 1, (unsigned char)text.data[i] },
                    MIN_FRAGMENT_BYTES);
    unescape(text, read_unescaped, &search);
    return search.has_found;
}
