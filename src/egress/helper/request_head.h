/* The head of a request to the proxy: a CONNECT, or a plain request with a whole http:// URL. */
#pragma once

#include "model/host_rule.h"

typedef struct Head {
    HostRule target;
    bool is_tunnel;
    Buffer forward; /* what the server is sent in its place; empty for a tunnel */
} Head;

/* The size of the head at the front of `received`, or 0 if more must be read. */
size_t head_size(Bytes received);

/* Free `forward` in either case. */
bool head_parse(Bytes text, Head *head);

/* Appends a reply's head, made to say that the connection ends. Returns whether another follows. */
bool head_rewrite_reply(Bytes text, Buffer *out);
