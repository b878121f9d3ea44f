#include "agent/parse_reply.h"

#include <string.h>

enum { MIN_FENCE_LENGTH = 3 };

typedef struct Fence {
    char mark;
    size_t length;
    size_t indent;
    Bytes language;
} Fence;

typedef struct Block {
    Bytes text;
    size_t indent;
} Block;

static bool read_fence(Bytes line, Fence *ret_fence)
{
    Bytes text = bytes_trim(line);
    Fence fence = { .mark = (char)(text.size ? text.data[0] : 0),
                    .indent = (size_t)(text.data - line.data) };

    while (fence.length < text.size && text.data[fence.length] == fence.mark)
        fence.length++;
    fence.language = bytes_trim(bytes_skip(text, fence.length));
    *ret_fence = fence;
    return (fence.mark == '`' || fence.mark == '~') && fence.length >= MIN_FENCE_LENGTH &&
           !memchr(fence.language.data, '`', fence.language.size);
}

/* Given the triple quote that is open before this line of Python, or 0, gives that after it. */
static char track_open_string(Bytes line, char open)
{
    char short_quote = 0;

    for (size_t at = 0; at < line.size; at++) {
        char c = line.data[at];
        bool is_triple = at + 2 < line.size && line.data[at + 1] == c && line.data[at + 2] == c;

        if (c == '\\') {
            at++;
        } else if (short_quote) {
            short_quote = (char)(c == short_quote ? 0 : short_quote);
        } else if (is_triple && (open ? c == open : c == '"' || c == '\'')) {
            open = (char)(open ? 0 : c);
            at += 2;
        } else if (!open && (c == '"' || c == '\'')) {
            short_quote = c;
        } else if (!open && c == '#') {
            break;
        }
    }
    return open;
}

/* Small models put the closing fence on the last line of code, where Python has no use for one. */
static bool ends_with_fence(Bytes line)
{
    return bytes_ends_with(line, "```") && !bytes_contains(line, "#") &&
           !bytes_starts_with(bytes_trim(line), "`");
}

/* Where a string is left open by mistake, the first fence within it ends the block after all. */
static Bytes take_block(Bytes *rest, const Fence *opening)
{
    const Bytes all = *rest;
    Bytes block = all;
    Bytes after = bytes_skip(all, all.size);
    char open = 0;

    while (rest->size) {
        Bytes line = bytes_split(rest, '\n');
        Fence fence;

        if (!read_fence(line, &fence) || fence.mark != opening->mark ||
            fence.length < opening->length || fence.language.size) {
            open = track_open_string(line, open);
            if (!open && ends_with_fence(line))
                return bytes_head(all,
                                  (size_t)(line.data - all.data) + line.size - MIN_FENCE_LENGTH);
            continue;
        }
        if (!open)
            return bytes_head(all, (size_t)(line.data - all.data));
        if (block.size == all.size) {
            block.size = (size_t)(line.data - all.data);
            after = *rest;
        }
    }
    if (!open)
        return all;
    *rest = after;
    return block;
}

/* Reasoning that never ends takes all the rest with it. */
static bool skip_reasoning(Bytes *rest)
{
    static const char *const tags[][2] = {
        { "<think>", "</think>" },
        { "<thinking>", "</thinking>" },
        { "<reasoning>", "</reasoning>" },
    };

    for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
        if (!bytes_starts_with(*rest, tags[i][0]))
            continue;
        *rest = bytes_seek(rest, tags[i][1]) ? bytes_trim(*rest) : bytes_of("");
        return true;
    }
    return false;
}

/* Some services open the tag in the prompt, so that only its end is in the reply. */
Bytes reply_without_reasoning(Bytes reply)
{
    char open = 0;

    reply = bytes_trim(reply);
    while (skip_reasoning(&reply)) {
    }

    for (Bytes rest = reply; rest.size;) {
        Bytes line = bytes_split(&rest, '\n');
        if (!open && bytes_ends_with(bytes_trim(line), "</think>") && !bytes_contains(line, "#"))
            return bytes_trim(rest);
        open = track_open_string(line, open);
    }
    return reply;
}

static char *dedent(Block block)
{
    Buffer code = { 0 };

    while (block.text.size) {
        Bytes line = bytes_split(&block.text, '\n');
        for (size_t i = 0; i < block.indent && bytes_starts_with(line, " "); i++)
            line = bytes_skip(line, 1);
        buffer_append(&code, line);
        buffer_append(&code, bytes_of("\n"));
    }
    return buffer_take(&code);
}

/*
 * A block that names Python beats one that names nothing. Of equals, a later one is a correction,
 * unless it is far shorter: then it is an aside.
 */
char *reply_code(Bytes reply, bool *ret_was_fenced)
{
    Block best = { reply, 0 };
    int best_rank = 0;
    char open = 0;

    for (Bytes rest = reply; rest.size;) {
        Bytes line = bytes_split(&rest, '\n');
        Fence fence;

        if (open || !read_fence(line, &fence)) {
            open = track_open_string(line, open);
            continue;
        }

        Block block = { take_block(&rest, &fence), fence.indent };
        int rank = bytes_starts_with_any_case(fence.language, "py") ? 2 : fence.language.size == 0;
        if (rank > best_rank ||
            (rank && rank == best_rank && 2 * block.text.size >= best.text.size)) {
            best = block;
            best_rank = rank;
        }
    }
    *ret_was_fenced = best_rank > 0;
    return dedent(best);
}

Bytes reply_object(Bytes reply)
{
    const char *first = memchr(reply.data, '{', reply.size);
    const char *last = memrchr(reply.data, '}', reply.size);

    return first && last > first ? (Bytes){ first, (size_t)(last - first) + 1 } : bytes_of("");
}
