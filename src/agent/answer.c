#include "agent/answer.h"

#include <string.h>

#include "agent/checked_cells.h"
#include "agent/conversation.h"
#include "agent/figure_sources.h"
#include "agent/masking_results.h"
#include "agent/prompt.h"
#include "agent/reservations.h"
#include "agent/result_text.h"
#include "agent/sentence.h"
#include "base/alloc.h"

#define PURPOSE "answer"
#define NO_ANSWER "NO_ANSWER:"

enum {
    MAX_TRIES = 2,
    SEARCHED_ROWS = 1000,
    SEARCHED_BYTES = 1024 * 1024,
    MAX_WORDING_BYTES = 8000,
    NAMED_FAULTS = 5,
};

static const char *const admissions[] = {
    "not determine",
    "not able to",
    "cannot tell",
    "can't tell",
    "nicht feststellen",
    "nicht beantworten",
    "n't determine",
    "n’t determine",
    "not be determined",
    "unable to determine",
    "unable to answer",
    "not possible to determine",
    "cannot determine",
    "cannot be determined",
    "can't be determined",
    "cannot answer",
    "can't answer",
    "cannot be answered",
    "could not answer",
    "nicht ermitteln",
    "nicht bestimmen",
    "无法确定",
    "无法回答",
    NULL,
};

static void add_fault(const Task *task, const Figure *figure, StrList *hidden, Buffer *why)
{
    AUTO_FREE char *typed = bytes_to_string(figure->number.text);

    if (figure->is_cited) {
        buffer_printf(why, "The cell ");
        citation_add_column_letters(figure->cell.column, why);
        buffer_printf(why, "%zu", figure->cell.table->first_number + figure->cell.row);
    } else {
        result_text_add_cell(task, typed, hidden, why);
    }
    buffer_printf(why, " %s. ", figure->fault);
}

/* The record's redaction would not know it in that form. */
static bool is_reformatted_secret(const Task *task, const Figure *figure)
{
    return figure->is_cited && redactor_finds(&task->redactor, bytes_of(cell_text(figure->cell))) &&
           !bytes_equal(figure->number.text, cell_text(figure->cell));
}

/* Gives the task its claims, or says why not. */
static void take_wording(Task *task, const Sources *sources, Bytes reply, StrList *hidden,
                         Buffer *answer, Buffer *why)
{
    AUTO(wording_free) Wording wording = { 0 };
    Error err;

    if (reply.size == 0 || reply.size > MAX_WORDING_BYTES || bytes_contains(reply, "```")) {
        buffer_printf(why, "It must be a few sentences, with no code.");
        return;
    }
    if (citations_expand(reply, sources->tables, hidden, &wording, &err) < 0) {
        buffer_printf(why, "%s", err.message);
        return;
    }

    AUTO(figures_free) Figures figures = figures_trace(&wording, sources);
    buffer_append(why, bytes_of(figures.fault));
    for (size_t i = 0, named = 0; i < figures.count && named < NAMED_FAULTS; i++) {
        if (is_reformatted_secret(task, &figures.items[i]))
            figures.items[i].fault = "must be cited with no format";
        if (figures.items[i].fault) {
            add_fault(task, &figures.items[i], hidden, why);
            named++;
        }
    }
    if (why->size == 0)
        task->claims = claims_make(&figures, &task->redactor, true, answer);
}

static int begin_conversation(Task *task, const ResultTables *tables, StrList *hidden,
                              Conversation *messages, Error *err)
{
    AUTO(buffer_free) Buffer opening = { 0 };
    AUTO(buffer_free) Buffer results = { 0 };

    result_text_for_model(task, tables, NULL, &results);
    if (results.size == 0)
        return error_set(err, ERROR_EMPTY, "there is nothing to word");
    if (masking_note_results(task, buffer_bytes(&results), err) < 0)
        return error_return(err);

    buffer_free(&results);
    result_text_for_model(task, tables, hidden, &results);
    prompt_add_question(task, &opening);
    prompt_add_results(task, &opening);
    buffer_printf(&opening, "\nThe script:\n````python\n%s````\n\nResults:\n%s\n",
                  task_last_round(task)->code, results.data);
    return conversation_begin(task, PURPOSE, opening.data, messages, err);
}

/* Leaves `answer` empty if there is no wording that holds. */
static void ask_for_wording(Task *task, const Sources *sources, Buffer *answer)
{
    AUTO(messages_free) Conversation messages = { 0 };
    AUTO(strlist_free) StrList hidden = { 0 };
    const Message *reply;
    Error err;

    if (begin_conversation(task, sources->tables, &hidden, &messages, &err) < 0)
        return;
    for (int tries = 0; tries < MAX_TRIES && answer->size == 0 &&
                        conversation_ask(task, PURPOSE, &messages, NULL, &reply, &err) == 0;
         tries++) {
        AUTO(buffer_free) Buffer why = { 0 };

        take_wording(task, sources, bytes_trim(bytes_of(reply->content)), &hidden, answer, &why);
        buffer_printf(&why,
                      "\nSo that wording can't be used. Reply with the whole corrected answer.");
        messages_add(&messages, ROLE_ASSISTANT, reply->content);
        messages_add(&messages, ROLE_USER, why.data);
    }
}

/* Nobody is there to mend a printed figure that is at fault, so it only counts as unchecked. */
static void use_template(Task *task, const Sources *sources, Buffer *answer)
{
    AUTO(wording_free) Wording wording = { 0 };

    result_text_for_user(task, sources->tables, &wording);

    Sources of_template = *sources;
    of_template.is_template = true;

    AUTO(figures_free) Figures figures = figures_trace(&wording, &of_template);
    task->claims = claims_make(&figures, &task->redactor, false, answer);
    if (answer->size == 0)
        buffer_printf(answer, "%s", task_last_round(task)->result.message);
}

/* A wording may admit that one part is open, and still answer the rest. */
static bool is_no_answer(Bytes answer, const Claims *claims)
{
    Bytes first = sentence_around(answer, bytes_head(answer, 0));
    bool has_checked_figure = false;

    for (size_t i = 0; i < claims->count; i++)
        has_checked_figure |= claims->items[i].is_checked && claims->items[i].artifact;
    for (const char *const *admission = admissions; *admission && !has_checked_figure;
         admission++) {
        AUTO_FREE char *text = bytes_to_string(claims->count ? first : answer);

        if (strcasestr(text, *admission))
            return true;
    }
    return bytes_starts_with(answer, NO_ANSWER);
}

static void finish(Task *task, const ResultTables *tables)
{
    AUTO_FREE char *printed = result_text_printed(task, SEARCHED_BYTES);
    AUTO_FREE char *plain_printed = numbers_normalize(bytes_of(printed));
    AUTO(buffer_free) Buffer asked = { 0 };
    AUTO(buffer_free) Buffer answer = { 0 };

    prompt_add_user_words(task, &asked);

    AUTO_FREE char *plain_asked = numbers_normalize(buffer_bytes(&asked));
    AUTO_FREE char *definitions = alloc_printf("%s\n%s", bytes_of(task->request.context).data,
                                               buffer_bytes(&task->documents).data);
    const Sources sources = { tables,
                              &task->tables,
                              plain_printed,
                              plain_asked,
                              task_last_round(task)->code,
                              .definitions = definitions };
    ask_for_wording(task, &sources, &answer);

    bool is_worded = answer.size > 0;
    if (!is_worded)
        use_template(task, &sources, &answer);

    Bytes text = buffer_bytes(&answer);
    if (is_no_answer(text, &task->claims)) {
        bytes_seek(&text, NO_ANSWER);
        task_finish(task, TASK_GAVE_UP, "No answer was found. %s", bytes_trim(text).data);
        return;
    }
    reservations_conclude(task, &answer);
    task_finish(task, TASK_DELIVERED, "%s", answer.data);
    task->is_worded_by_model = is_worded;
}

int answer_deliver(Task *task, Error *err)
{
    const RunResult *result = &task_last_round(task)->result;
    const RunRequest *run = &task->request.run;
    AUTO(table_report_free) TableReport report = { 0 };

    /* If this fails, the answer does without the tables. */
    task_query_tables(task,
                      &(TableQuery){ run, &run->expect, &result->outputs.artifacts,
                                     PURPOSE_DESCRIBE, .sample.rows = SEARCHED_ROWS },
                      &report, &(Error){ 0 });

    AUTO(result_tables_free) ResultTables tables = result_tables_new(&report.files);
    reservations_gather(task);
    if (checked_cells_find(task, &tables, !run->expect.by_model || !task->caveats.warnings.count,
                           err) < 0)
        return error_return(err);
    reservations_add_coverage(task, &tables);
    result_text_choose_rows(&tables);
    finish(task, &tables);
    return 0;
}
