/* What is told from a file's name, which is the first line here, and from its bytes. */
#include "artifact/scan.h"
#include "base/path.h"
#include "fuzz.h"

static const ScanPolicy policy = {
    .forbidden_types = { (char *[]){ ".md", "image/g*", NULL }, 2 },
};

static Scan scan_in_chunks(const char *name, Bytes content, size_t chunk_bytes)
{
    Scan scan;

    scan_begin(&scan, &policy, name, content);
    for (; content.size; content = bytes_skip(content, chunk_bytes))
        scan_add(&scan, bytes_head(content, chunk_bytes));
    return scan;
}

/* Where the chunks end may decide which reason comes first, but not whether there is one. */
static void artifact(Bytes input)
{
    size_t chunk_bytes = SCAN_SEAM_BYTES + fuzz_choose(&input, 64);
    AUTO_FREE char *name = bytes_to_string(bytes_split(&input, '\n'));
    Scan whole = scan_in_chunks(name, input, input.size);
    Scan chunked = scan_in_chunks(name, input, chunk_bytes);

    assert(whole.media_type);
    assert((whole.rejection.code == REJECT_NOTHING) == (chunked.rejection.code == REJECT_NOTHING));
    path_name_problem(name);
}

/* Whatever a run may hand on, a user may bring back. */
static void upload(Bytes input)
{
    AUTO_FREE char *name = bytes_to_string(bytes_split(&input, '\n'));
    const char *media_type = NULL;
    Rejection rejection = scan_upload(&policy, name, input, &media_type);

    assert(media_type);
    if (rejection.code != REJECT_NOTHING)
        assert(scan_in_chunks(name, input, input.size).rejection.code != REJECT_NOTHING);
}

static void formulas(Bytes input)
{
    FormulaScan whole = { 0 };
    FormulaScan bytewise = { 0 };

    formula_scan(&whole, input);
    for (; input.size; input = bytes_skip(input, 1))
        formula_scan(&bytewise, bytes_head(input, 1));
    assert(whole.found == bytewise.found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { artifact, upload, formulas };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
