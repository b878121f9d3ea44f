/* Models like to answer in Markdown. */
#pragma once

#include "base/bytes.h"

/* The inside of the fence if `code` is wholly wrapped in one, and otherwise `code` itself. */
Bytes fence_unwrap(Bytes code);
