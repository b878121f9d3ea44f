/*
 * What every fuzz target includes. The first byte of an input chooses one of the target's parsers,
 * counting from '0', and the rest is what that one is given. A file in seeds/ has an input on each
 * line, with the escapes of printf's %b.
 */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "base/bytes.h"

typedef void (*Parser)(Bytes input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes a byte off the front of *input, as a number below `count`. */
static inline size_t fuzz_choose(Bytes *input, size_t count)
{
    unsigned char choice = input->size ? (unsigned char)(input->data[0] - '0') : 0;

    *input = bytes_skip(*input, 1);
    return choice % count;
}

static inline int fuzz_dispatch(const Parser *parsers, size_t count, const uint8_t *data,
                                size_t size)
{
    Bytes input = { (const char *)data, size };
    Parser parser = parsers[fuzz_choose(&input, count)];

    parser(input);
    return 0;
}

static inline bool same_bytes(Bytes a, Bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static inline bool lies_within(Bytes part, Bytes whole)
{
    return part.size == 0 ||
           (part.data >= whole.data && part.data + part.size <= whole.data + whole.size);
}
