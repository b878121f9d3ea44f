/* Takes code out of the Markdown fence in which language models often put it. */
#pragma once

#include "base/bytes.h"

/* The inside of the fence if `code` is wholly wrapped in one, and otherwise `code` itself. */
Bytes fence_unwrap(Bytes code);
