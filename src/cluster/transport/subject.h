/* A message has a subject, of words with dots between them, whatever carries it. */
#pragma once

#include "base/bytes.h"
#include "base/id.h"
#include "model/limits.h"

/* What a carrier must take as one message, at least. */
#define MESSAGE_BYTES KIB(256)

/* One of the words of a subject, counted from 0. It is empty if there are fewer. */
Bytes subject_word(const char *subject, unsigned index);
bool subject_id(const char *subject, unsigned index, Id *ret_id);
