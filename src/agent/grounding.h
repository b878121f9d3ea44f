/* Whether a model's sentence has only numbers that it was given. */
#pragma once

#include "base/bytes.h"

/* Each number of `answer` must be in `sources`, perhaps rounded, as a percentage or scaled. */
bool grounding_check(Bytes answer, Bytes sources);
