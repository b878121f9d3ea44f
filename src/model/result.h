/* A run's result, which every front end renders. */
#pragma once

#include "model/check_caveats.h"
#include "model/check_result.h"
#include "model/limits.h"
#include "model/report.h"
#include "model/workspace_snapshot.h"

typedef enum Outcome {
    OUTCOME_OK,
    OUTCOME_CODE_ERROR,
    OUTCOME_ARTIFACT_ERROR,
    OUTCOME_CHECK_FAILED,
    OUTCOME_EXPECT_ERROR,
    OUTCOME_INPUT_ERROR,
    OUTCOME_MISSING_PACKAGE,
    OUTCOME_TIMEOUT,
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_OUTPUT_LIMIT,
    OUTCOME_DISK_LIMIT,
    OUTCOME_PROCESS_LIMIT,
    OUTCOME_DENIED,
    OUTCOME_CANCELLED,
    OUTCOME_INTERRUPTED,
    OUTCOME_SYSTEM_ERROR,
    OUTCOME_COUNT,
} Outcome;

/* Whose queries or verifier the result has passed. */
typedef enum VerifiedBy {
    VERIFIED_BY_NONE,
    VERIFIED_BY_CALLER,
    VERIFIED_BY_MODEL,
} VerifiedBy;

extern const char *const verified_by_names[];

/* The steps of a run, in order. */
typedef enum Phase {
    PHASE_ADMIT,
    PHASE_QUEUE,
    PHASE_OPEN,
    PHASE_STAGE,
    PHASE_EXECUTE,
    PHASE_COLLECT,
    PHASE_VERIFY,
    PHASE_RECORD,
    PHASE_COUNT,
} Phase;

typedef enum RejectionCode {
    REJECT_NOTHING,
    REJECT_LINK,
    REJECT_NOT_REGULAR,
    REJECT_BAD_NAME,
    REJECT_FORBIDDEN_TYPE,
    REJECT_TOO_LARGE,
    REJECT_TOO_MANY,
    REJECT_PROGRAM, /* from here on, the kinds that an operator can allow */
    REJECT_SENSITIVE,
    REJECT_ACTIVE_CONTENT,
    REJECT_TYPE_MISMATCH,
    REJECT_COUNT,
} RejectionCode;

extern const char *const rejection_names[REJECT_COUNT + 1]; /* ends with NULL */

typedef struct Rejection {
    RejectionCode code;
    const char *reason;
} Rejection;

typedef struct ScanPolicy {
    StrList allowed_kinds;   /* of rejection_names */
    StrList forbidden_types; /* extensions, or patterns for media types */
    bool accepts_source;     /* as a request may ask */
} ScanPolicy;

enum { MAX_LISTED_REJECTIONS = 1000 };

typedef struct RejectedFile {
    char *name;
    Rejection rejection;
} RejectedFile;

typedef struct TextDisplay {
    const char *media_type;
    Buffer text;
    size_t images_before;
} TextDisplay;

/* A form of a display beside its richest. Only a step with a scope has any, and no record. */
typedef struct FurtherForm {
    const char *media_type;
    Buffer text;
    size_t display; /* its place among all displays, from 1; or 0 for the value */
} FurtherForm;

/* What was found in the working directory afterwards. */
typedef struct Outputs {
    StoredFiles artifacts;
    StoredFiles displays;
    RejectedFile *rejected; /* the first thousand */
    size_t rejected_count;
    size_t rejected_total;
    StrList reasons;        /* those of the rejections that are not constants */
    StrList uncollected;    /* a few of the files that were left outside output/ */
    StrList removed_inputs; /* with `edits_inputs`, those whose copies are gone */

    /* If set, no record keeps the files, and outputs_free() removes them from this sink. */
    const FileSink *unkept_in;

    /* Only a step has these. */
    WorkspaceSnapshot snapshot;
    TextDisplay *texts;
    size_t text_count;
    Buffer value;
    bool has_value;
    size_t value_display; /* the place of the value's rich form among all displays, from 1; or 0 */
    Buffer traceback;     /* see StepScope */
    Buffer error_message; /* likewise. The fault has only its start. */
    FurtherForm *forms;
    size_t form_count;
    size_t images_found; /* places hold only if none of these was rejected */
} Outputs;

typedef enum Cause {
    CAUSE_OTHER,
    CAUSE_NO_PACKAGE,
    CAUSE_NO_FILE,
    CAUSE_NOT_PERMITTED,
    CAUSE_NOT_OWNER,
    CAUSE_READ_ONLY,
    CAUSE_MOUNTED, /* it tried to remove or replace a mount point */
    CAUSE_NO_SPACE,
    CAUSE_TOO_LARGE,
    CAUSE_NO_MEMORY,
    CAUSE_NO_FORK,
} Cause;

/* What a program itself reports of why it failed. */
typedef struct Fault {
    bool orderly; /* Python got as far as its exit handlers */
    char *type;   /* NULL unless there was an uncaught exception */
    char *message;
    unsigned line;
    Cause cause;
    char *subject; /* NULL if there is none */
    bool reading;  /* neither of these if it is not known */
    bool writing;
} Fault;

typedef struct RunResult {
    Id id;
    Outcome outcome;
    char *message;
    bool ran; /* if not, the report is empty */
    Report report;
    Fault fault;
    Outputs outputs;
    Checks checks;
    Caveats caveats;
    VerifiedBy verified_by;
    Isolation isolation;
    char *environment; /* NULL if it is not known */
    Sha256 environment_digest;
    uint64_t queued_ms;
    uint64_t phase_us[PHASE_COUNT];
    uint64_t phase_began_us;
    Limits limits; /* as they were settled */
    Id session_id;
    uint64_t step;           /* 0 unless it is one */
    uint64_t files_as_of_ms; /* unless 0, the step began with files that were saved then */
} RunResult;

const char *outcome_name(Outcome outcome);
const char *outcome_next(Outcome outcome);

/* Sets the outcome and the message, which is made one printable line. */
void result_set_outcome(RunResult *result, Outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Counts the time since the last phase ended, and passes `status` on. */
int result_end_phase(RunResult *result, Phase phase, int status);

int result_signal(const RunResult *result); /* or 0 */
int result_exit_code(const RunResult *result);
bool result_timed_out(const RunResult *result);

/*
 * Whether the code opened the input of that name, for a request with `tracks_inputs`. Where that
 * is not known, as when no code ran, every input counts as opened.
 */
bool result_opened_input(const RunResult *result, const char *name);
bool result_knows_opened_inputs(const RunResult *result);

/* Appends a stream as text of about `max_bytes` at most. Returns whether it had to be cut. */
bool result_excerpt(Bytes stream, uint64_t max_bytes, Buffer *out);

void outputs_reject(Outputs *outputs, const char *name, Rejection rejection);
void outputs_free(Outputs *outputs);
void fault_free(Fault *fault);

/* For a retry: keeps only what identifies the run, and its timings. */
void result_forget_attempt(RunResult *result);
void result_free(RunResult *result);
