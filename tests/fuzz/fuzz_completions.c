/* A model service's reply, which goes back to it as a part of the conversation. */
#include "agent/llm_reply.h"
#include "fuzz.h"

static void check_tool_calls(const Message *reply)
{
    static const char name_letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

    for (size_t i = 0; i < reply->tool_call_count; i++) {
        const ToolCall *call = &reply->tool_calls[i];

        assert(*call->id && *call->arguments);
        assert(*call->name && !call->name[strspn(call->name, name_letters)]);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert(strcmp(reply->tool_calls[earlier].id, call->id) != 0);
    }
}

static void completion(Bytes input)
{
    json_auto_t *root = json_loadb(input.data, input.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    AUTO(messages_free) Conversation conversation = { 0 };
    AUTO(message_free) Message reply = { 0 };
    Usage usage = { 0 };
    Error err;

    llm_reply_add_usage(root, &usage);
    assert(usage.input_tokens <= UINT32_MAX && usage.output_tokens <= UINT32_MAX);
    if (llm_reply_read(json_array_get(json_object_get(root, "choices"), 0), &reply, &err) < 0) {
        assert(*err.message);
        return;
    }
    check_tool_calls(&reply);
    messages_add_copy(&conversation, &reply);

    json_auto_t *sent = messages_to_json(&conversation);
    json_auto_t *recorded = message_tool_calls_to_json(&reply);
    assert(json_array_size(sent) == 1 && json_dumpb(sent, NULL, 0, 0) > 0);
    assert(json_array_size(recorded) == reply.tool_call_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_dispatch((Parser[]){ completion }, 1, data, size);
}
