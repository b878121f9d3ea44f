/* Text that programs and models write. Where a parser takes two texts, \1 divides them. */
#include "agent/grounding.h"
#include "agent/masking.h"
#include "agent/parse_reply.h"
#include "agent/pii.h"
#include "base/utf8.h"
#include "engine/fault.h"
#include "fuzz.h"
#include "model/markdown_fence.h"

static void assert_printable(const Fault *fault)
{
    assert(utf8_is_printable(bytes_of(fault->type)));
    assert(utf8_is_printable(bytes_of(fault->subject)));
    assert(!fault->reading || !fault->writing);
}

static void fault_record(Bytes input)
{
    AUTO(fault_free) Fault fault = { 0 };

    fault_parse(input, &fault);
    if (!fault.type)
        fault_find_package(input, &fault);
    fault_find_line(input, "main.js", &fault);
    assert_printable(&fault);
}

static void shell_errors(Bytes input)
{
    AUTO(fault_free) Fault fault = { 0 };
    Bytes code = bytes_split(&input, '\1');

    fault_from_shell(input, code, &fault);
    assert_printable(&fault);
}

static void reply(Bytes input)
{
    bool was_fenced;

    assert(lies_within(fence_unwrap(input), input));
    assert(lies_within(reply_without_reasoning(input), input));
    assert(lies_within(reply_object(input), input));
    free(reply_code(input, &was_fenced));
}

static Lexicon lexicon_of(Bytes seen)
{
    Lexicon lexicon = { .hides_long_numbers = seen.size % 2 };

    buffer_append(&lexicon.error_words, bytes_of("will not long line "));
    buffer_append(&lexicon.quoted_words, bytes_of("str "));
    strlist_add(&lexicon.phrases, "not in index");
    lexicon_learn(&lexicon, seen);
    return lexicon;
}

static void scrub(Bytes input)
{
    AUTO(lexicon_free) Lexicon lexicon = lexicon_of(bytes_split(&input, '\1'));
    AUTO(buffer_free) Buffer out = { 0 };

    lexicon_scrub(&lexicon, input, &out);
    assert(!utf8_is_valid(input) || utf8_is_valid(buffer_bytes(&out)));
}

static void veil(Bytes input)
{
    bool as_one = fuzz_choose(&input, 2);
    AUTO(lexicon_free) Lexicon lexicon = lexicon_of(bytes_split(&input, '\1'));
    AUTO(strlist_free) StrList hidden = { 0 };
    AUTO(buffer_free) Buffer veiled = { 0 };
    AUTO(buffer_free) Buffer back = { 0 };

    lexicon_veil(&lexicon, input, as_one, &hidden, &veiled);

    /* A brace of its own may be taken for part of a mark, and what is hidden ends at a NUL. */
    bool is_known = lexicon_unveil(buffer_bytes(&veiled), &hidden, &back);
    if (!memchr(input.data, '{', input.size) && !memchr(input.data, '\0', input.size))
        assert(is_known && same_bytes(buffer_bytes(&back), input));
    lexicon_unveil(input, NULL, &back);
}

static void figures(Bytes input)
{
    Bytes answer = bytes_split(&input, '\1');

    figures_are_grounded(answer, input);
}

static void personal(Bytes input)
{
    AUTO_FREE char *name = bytes_to_string(input);
    AUTO(buffer_free) Buffer shape = { 0 };
    const char *kind;

    assert(input.size == 0 || personal_match(input, &kind) <= input.size);
    personal_shape(input, &shape);
    personal_is_long_number(input);
    personal_names_street(input);
    personal_column(name);
    personal_detail(name);
}

static void text(Bytes input)
{
    AUTO_FREE char *line = utf8_printable(input);
    AUTO(buffer_free) Buffer mended = { 0 };

    utf8_append(&mended, input);

    Bytes valid = buffer_bytes(&mended);
    assert(utf8_is_printable(bytes_of(line)));
    assert(utf8_is_valid(input) == same_bytes(valid, input));
    assert(utf8_is_valid(utf8_head(valid, 9)) && utf8_is_valid(utf8_tail(valid, 9)));
    assert(input.size - utf8_complete(input).size < 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = {
        fault_record, shell_errors, reply, scrub, veil, figures, personal, text,
    };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
