#include "check/helper/reader/decision.h"

#include "base/alloc.h"

Decision *decisions_add(Decisions *decisions, Weight weight, Choice choice, uint64_t line,
                        char *text)
{
    Decision *decision = ARRAY_PUSH(decisions->items, decisions->count);

    *decision = (Decision){ weight, choice, line, text, NULL };
    return decision;
}

Choices decisions_choices(const Decisions *decisions)
{
    Choices choices = CHOICE_NONE;

    for (size_t i = 0; i < decisions->count; i++)
        choices |= decisions->items[i].choice;
    return choices;
}

void decisions_free(Decisions *decisions)
{
    for (size_t i = 0; i < decisions->count; i++) {
        free(decisions->items[i].text);
        free(decisions->items[i].label);
    }
    free(decisions->items);
    *decisions = (Decisions){ 0 };
}
