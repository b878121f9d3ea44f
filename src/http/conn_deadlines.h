/*
 * Puts out clients that are too slow. An idle timeout is not enough: one byte now and then resets
 * it. Here each part of an exchange has a deadline, which only real progress puts off.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct Doorman Doorman;
typedef struct Guest Guest;

/* Beyond `room` guests, the longest-standing of those that have not been let in has to go. */
int doorman_new(uint64_t patience_ms, uint64_t room, Doorman **ret_doorman, Error *err);
void doorman_free(Doorman *doorman); /* once every guest has left */

/* From now on no guest may stay behind with its reply, however well it is getting on. */
void doorman_hurry(Doorman *doorman);

/* Returns NULL, which the other functions accept, after putting it out for want of descriptors. */
Guest *doorman_greet(Doorman *doorman, int socket_fd);
void guest_leave(Guest *guest);

/* It is to send the head of its next request. */
void guest_await_request(Guest *guest);

/* It is to send a body, and then has sent so many more bytes of it. */
void guest_await_body(Guest *guest, bool is_let_in);
void guest_credit(Guest *guest, uint64_t bytes);

/* It is to take its reply, as fast as that comes. */
void guest_begin_reply(Guest *guest);

/* It is waiting for us. */
void guest_excuse(Guest *guest);
