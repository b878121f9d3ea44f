/* A stored session: the list of its files, which a sandbox wrote, and its options. */
#include "fuzz.h"
#include "model/file_manifest.h"
#include "session/document.h"

static void check_entry(const FileManifest *manifest, const ManifestEntry *entry)
{
    AUTO_FREE char *path = file_manifest_path(manifest, entry);
    const char *rest = entry->content;

    assert(*path != '/');
    for (Bytes names = bytes_of(path); names.size;)
        assert(!bytes_equal_any(bytes_split(&names, '/'), WORDS("", ".", "..")));
    assert(!entry->parent || manifest->entries[entry->parent - 1].kind == ENTRY_FOLDER);
    for (Chunk chunk; entry->kind == ENTRY_FILE && file_manifest_take_chunk(&rest, &chunk);)
        assert(chunk.offset + chunk.bytes > chunk.offset &&
               chunk.offset + chunk.bytes <= entry->bytes);
}

static void manifest(Bytes input)
{
    AUTO(file_manifest_free) FileManifest first = { 0 };
    AUTO(file_manifest_free) FileManifest second = { 0 };

    buffer_append(&first.text, input);
    if (!file_manifest_parse(&first))
        return;
    for (size_t i = 0; i < first.count; i++) {
        check_entry(&first, &first.entries[i]);
        file_manifest_append(&second.text, &first.entries[i]);
    }
    assert(file_manifest_parse(&second) && second.count == first.count);
}

static void stored_options(Bytes input)
{
    json_auto_t *document = json_loadb(input.data, input.size, 0, NULL);
    AUTO(session_options_free) SessionOptions options = session_options_new();

    document_read_options(document, &options);
}

static void requested_options(Bytes input)
{
    AUTO(session_options_free) SessionOptions options = session_options_new();
    Error err;

    if (session_options_parse(input, &options, &err) < 0)
        assert(err.kind == ERROR_INVALID && *err.message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { manifest, stored_options, requested_options };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
