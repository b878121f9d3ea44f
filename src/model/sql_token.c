#include "model/sql_token.h"

#include <ctype.h>
#include <string.h>

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80);
}

static void skip_space(Bytes *rest)
{
    for (;;) {
        *rest = bytes_trim(*rest);
        if (bytes_starts_with(*rest, "--")) {
            bytes_split(rest, '\n');
            continue;
        }
        if (!bytes_starts_with(*rest, "/*"))
            return;
        *rest = bytes_skip(*rest, strlen("/*"));
        if (!bytes_seek(rest, "*/"))
            rest->size = 0;
    }
}

static Token next_quoted(Bytes *rest)
{
    char closing = (char)(rest->data[0] == '[' ? ']' : rest->data[0]);
    Token token = { closing == '\'' ? TOKEN_STRING : TOKEN_QUOTED_NAME, { rest->data + 1, 0 } };

    do {
        *rest = bytes_skip(*rest, 1);
        Bytes part = bytes_split(rest, closing);
        token.text.size = (size_t)(part.data + part.size - token.text.data);
    } while (closing != ']' && rest->size && rest->data[0] == closing);
    return token;
}

Token token_next(Bytes *rest)
{
    size_t size = 1;

    skip_space(rest);
    if (rest->size == 0)
        return (Token){ TOKEN_END, BYTES("") };
    if (strchr("'\"`[", rest->data[0]))
        return next_quoted(rest);

    bool is_number = isdigit((unsigned char)rest->data[0]);
    bool is_word = is_word_byte(rest->data[0]);
    while (is_word && size < rest->size &&
           (is_word_byte(rest->data[size]) || (is_number && rest->data[size] == '.')))
        size++;
    if (!is_word && bytes_equal_any(bytes_head(*rest, 2),
                                    WORDS("<=", ">=", "<>", "!=", "==", "||", "<<", ">>", "->")))
        size++;

    Token token = { is_number ? TOKEN_NUMBER
                    : is_word ? TOKEN_WORD
                              : TOKEN_SIGN,
                    bytes_head(*rest, size) };
    *rest = bytes_skip(*rest, size);
    return token;
}

bool token_is_word(Token token, const char *const *words)
{
    for (; token.kind == TOKEN_WORD && *words; words++)
        if (token.text.size == strlen(*words) && bytes_starts_with_any_case(token.text, *words))
            return true;
    return false;
}

bool token_is_sign(Token token, const char *signs)
{
    return token.kind == TOKEN_SIGN && strchr(signs, token.text.data[0]);
}

bool token_is_name(Token token)
{
    return token.kind == TOKEN_QUOTED_NAME || token.kind == TOKEN_WORD;
}

bool token_names(Token token, const char *name)
{
    return token_is_name(token) && token.text.size == strlen(name) &&
           bytes_starts_with_any_case(token.text, name);
}
