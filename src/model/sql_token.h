/* The tokens of SQL. */
#pragma once

#include "base/bytes.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_SIGN,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    Bytes text; /* without its quotes */
} Token;

/* Takes it off `*rest`, with the space and the comments before it. */
Token token_next(Bytes *rest);

bool token_is_word(Token token, const char *const *words);

/* Whether it is a sign that starts with one of these characters. */
bool token_is_sign(Token token, const char *signs);

/* Whether it is a word or a quoted name; or that one, in any case. */
bool token_is_name(Token token);
bool token_names(Token token, const char *name);
