/*
 * One run's talk with its proxy, over a channel: the run is in a guest, and the proxy outside.
 *
 *   guest                               host
 *   SETTINGS  what the run may reach
 *   BEGIN                               DONE
 *   FETCH     a URL                     a CHUNK at a time, then DONE
 *   REFUSED   a host, for the log
 *   FINISH                              a CONNECTION for each in the log, then DONE
 *   OPEN      a connection
 *
 * DONE may bring a failure. Both ends send DATA, TAKEN, END and RESET about each connection, and
 * this module deals with those. A piece of DATA waits for the TAKEN of the last, so a connection
 * that nobody reads holds up no other and takes up one piece.
 */
#pragma once

#include "cluster/protocol/rpc.h"

typedef enum TunnelKind {
    TUNNEL_DATA,
    TUNNEL_TAKEN,
    TUNNEL_END,
    TUNNEL_RESET,
    TUNNEL_OPEN,
    TUNNEL_SETTINGS,
    TUNNEL_BEGIN,
    TUNNEL_FETCH,
    TUNNEL_CHUNK,
    TUNNEL_REFUSED,
    TUNNEL_FINISH,
    TUNNEL_CONNECTION,
    TUNNEL_DONE,
} TunnelKind;

enum {
    TUNNEL_PIECE_BYTES = 32768,
    MAX_TUNNEL_SOCKETS = 400, /* as many as a proxy serves at once */
};

typedef struct TunnelMessage {
    TunnelKind kind;
    uint64_t number; /* a connection's, or as the kind has it */
    Bytes data;      /* of one that is received, until the next */
} TunnelMessage;

/* The data of SETTINGS. */
typedef struct TunnelSettings {
    StrList allowed;
    StrList endpoints;
    bool is_for_installer;
    bool is_for_session;
} TunnelSettings;

void codec_tunnel_settings(Codec *codec, TunnelSettings *settings);
void tunnel_settings_free(TunnelSettings *settings);

typedef struct TunnelSocket TunnelSocket;

typedef struct Tunnel {
    Channel *channel;
    bool is_wary; /* it waits for the other end to read, in place of piling messages up */
    int epoll_fd;
    TunnelSocket *sockets;
    size_t socket_count;
    Codec received;
} Tunnel;

/* It takes the channel over. Free it in either case. */
int tunnel_init(Tunnel *tunnel, Channel *channel, bool is_wary, Error *err);
void tunnel_free(Tunnel *tunnel);

void tunnel_send(Tunnel *tunnel, TunnelKind kind, uint64_t number, Bytes data);

/* `failure` is NULL for a success. The second returns that failure, if there was one. */
void tunnel_send_done(Tunnel *tunnel, uint64_t number, const Error *failure);
int tunnel_read_done(const TunnelMessage *message, Error *err);

/* Relays between this socket, which it takes over, and the other end's of that number. */
void tunnel_add(Tunnel *tunnel, uint64_t number, int fd);

/* Whether all that has been written to the sockets has been taken by the other end. */
bool tunnel_is_drained(const Tunnel *tunnel);

/*
 * Relays until one of these happens. Returns 1 for a message that is not about relaying, and 0 if
 * `fd` is readable, if the time is up or if anything else has happened. `fd` may be -1.
 */
int tunnel_serve(Tunnel *tunnel, int fd, uint64_t deadline_ms, TunnelMessage *ret_message,
                 Error *err);
