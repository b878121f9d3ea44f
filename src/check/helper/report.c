#include "check/helper/report.h"

static void tell(const char *kind, json_t *value)
{
    json_print_line(json_pack("{so}", kind, value));
}

void tell_doing(const char *name, Blame blame, const char *what)
{
    tell("doing",
         check_to_wire(&(Check){ (char *)name, LAYER_DATA, blame, .detail = (char *)what }));
}

bool tell_checks(Checks *checks)
{
    bool passed = checks_worst(checks) == NULL;

    for (size_t i = 0; i < checks->count; i++)
        tell("check", check_to_wire(&checks->items[i]));
    checks_free(checks);
    return passed;
}

void tell_file(const FileSummary *file)
{
    tell("file", summary_to_json(file));
}

void tell_caveats(const Caveats *caveats)
{
    tell("caveats", caveats_to_wire(caveats));
}

void tell_done(void)
{
    tell("done", json_true());
}
