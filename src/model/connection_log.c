#include "model/connection_log.h"

const char *passage_name(Passage passage)
{
    if (passage_reason(passage))
        return "refused";
    return passage == PASSAGE_CONNECTED ? "connected" : "failed";
}

const char *passage_reason(Passage passage)
{
    static const char *const reasons[PASSAGE_COUNT] = {
        [PASSAGE_NOT_ALLOWED] = "not among the run's allowed hosts",
        [PASSAGE_INNER_ADDRESS] = "a local or private address that the operator has not named",
        [PASSAGE_TOO_MUCH] = "more bytes than a run may move",
        [PASSAGE_TOO_MANY] = "more connections than a run may make",
    };

    return reasons[passage];
}
