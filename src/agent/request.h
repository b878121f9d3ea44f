/* A question about some files, as every front end puts it. */
#pragma once

#include "model/request.h"

/* How much of the data the model may see. */
typedef enum Samples {
    SAMPLES_MASKED,
    SAMPLES_NONE,
    SAMPLES_FULL,
} Samples;

extern const char *const samples_names[]; /* ends with NULL */

/* What a follow-up has from its parent. */
typedef enum Inherit {
    INHERIT_ALL,
    INHERIT_CONVERSATION, /* what was said, and the last script */
} Inherit;

typedef struct TaskRequest {
    char *question;
    char *context;   /* business definitions, or NULL */
    char *parent_id; /* or NULL */
    Inherit inherit;
    uint64_t max_repairs;
    uint64_t deadline_ms;
    uint64_t max_looks;
    Samples samples;
    bool has_samples;    /* whether that was given */
    StrList documents;   /* the inputs that the model may read whole */
    StrList drop_inputs; /* those of its parent that it does without */

    /* All that each round's run is given but its code. Its `stream` is the task's. */
    RunRequest run;
} TaskRequest;

TaskRequest task_request_new(void);
void task_request_free(TaskRequest *request);
bool task_request_has_input(const TaskRequest *request, const char *name);

/* Each failure of these is ERROR_INVALID, with a message that names the field. */
int task_request_parse(Bytes text, TaskRequest *request, Error *err);
int task_request_set_samples(TaskRequest *request, const char *place, const char *name, Error *err);
int task_request_check(const TaskRequest *request, Error *err);
