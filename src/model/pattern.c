#include "model/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <sys/param.h>

enum {
    BYTES_PER_STEP = 16,
    SETUP_STEPS = 32,
    MAX_HEAP_KIB = 16384,
};

typedef struct Search {
    uint64_t *steps_left;
    size_t position;
} Search;

/* The options bring it close to ECMAScript's. */
static pcre2_code *compile(Bytes pattern)
{
    PCRE2_SIZE offset;
    int problem;

    return pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size,
                         PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY |
                             PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF |
                             PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT,
                         &problem, &offset, NULL);
}

bool pattern_is_valid(Bytes pattern)
{
    pcre2_code *code = compile(pattern);
    bool is_valid = code != NULL;

    pcre2_code_free(code);
    return is_valid;
}

static bool spend(const Search *search, uint64_t steps)
{
    *search->steps_left -= MIN(*search->steps_left, steps);
    return *search->steps_left > 0;
}

/* PCRE2's own limit starts anew at each place in the text, and leaves out runs of characters. */
static int count_step(pcre2_callout_block *block, void *context)
{
    Search *search = context;
    size_t passed = block->current_position - MIN(block->current_position, search->position);

    search->position = block->current_position;
    return spend(search, 1 + passed / BYTES_PER_STEP) ? 0 : PCRE2_ERROR_CALLOUT;
}

int pattern_search(Bytes pattern, Bytes text, uint64_t *steps_left)
{
    Search search = { .steps_left = steps_left };

    if (!spend(&search, SETUP_STEPS + pattern.size + text.size / BYTES_PER_STEP))
        return -1;

    pcre2_code *code = compile(pattern);
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    pcre2_match_context *context = pcre2_match_context_create(NULL);
    int status = PCRE2_ERROR_NULL;

    if (code && data && context) {
        pcre2_set_callout(context, count_step, &search);
        pcre2_set_heap_limit(context, MAX_HEAP_KIB);
        status = pcre2_match(code, (PCRE2_SPTR)text.data, text.size, 0, 0, data, context);
    }
    pcre2_match_context_free(context);
    pcre2_match_data_free(data);
    pcre2_code_free(code);
    return status >= 0 ? 1 : status == PCRE2_ERROR_NOMATCH ? 0 : -1;
}
