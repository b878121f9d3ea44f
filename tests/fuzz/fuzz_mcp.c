/* What an MCP client sends: the message, and a tool's arguments. */
#include "fuzz.h"
#include "mcp/blanks.h"
#include "mcp/inputs.h"
#include "mcp/message.h"

/* Even the refusal of nonsense must be a reply that a client can read. */
static void message(Bytes input)
{
    AUTO(mcp_message_free) McpMessage parsed;
    json_auto_t *refusal = mcp_message_parse(input, &parsed);

    if (refusal) {
        const json_t *id = json_object_get(refusal, "id");

        assert(*json_text_at(json_object_get(refusal, "error"), "message"));
        assert(json_is_absent(id) || json_is_string(id) || json_is_integer(id));
        assert(json_dumpb(refusal, NULL, 0, 0) > 0);
        return;
    }
    assert(json_is_absent(parsed.params) || json_is_object(parsed.params) || !parsed.method);
    assert(mcp_is_old_version(mcp_choose_version(mcp_message_text(&parsed, "protocolVersion"))));
    json_decref(mcp_progress(&parsed, 1));
}

/* Over HTTP, no input may lead to a file of the host. A `file_id` would need a store. */
static void arguments(Bytes input)
{
    AUTO(request_free) RunRequest request = request_new();
    json_auto_t *given = NULL;
    json_t *entry;
    size_t index;
    Error err;

    if (json_parse_request(input, &given, &err) < 0)
        return;

    json_auto_t *code = json_incref(json_object_get(given, "code"));
    mcp_drop_blanks(given);
    assert(!json_string_length(code) || json_object_get(given, "code") == code);

    json_t *inputs = json_object_get(given, "inputs");
    json_array_foreach (inputs, index, entry)
        json_object_del(entry, "file_id");
    if (inputs && mcp_read_inputs(&(McpCaller){ 0 }, inputs, &request, &err) < 0)
        assert(err.kind == ERROR_INVALID && *err.message);
    for (size_t i = 0; i < request.input_count; i++)
        assert(request.inputs[i].kind != INPUT_HOST_FILE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Parser parsers[] = { message, arguments };

    return fuzz_dispatch(parsers, ARRAY_SIZE(parsers), data, size);
}
