#include "cluster/protocol/rpc.h"

#include <string.h>

enum {
    MAX_WAIT_STATUS = 0xffff,
    MAX_PORT = 0xffff,
    MAX_LISTED_EVENTS = 1000,
};

#define MAX_FAULT_BYTES MIB(16)

Letter letter_new(LetterKind kind)
{
    Letter letter = { .kind = kind };

    wire_value(&letter.wire, kind, LETTER_KIND_COUNT - 1);
    return letter;
}

void letter_free(Letter *letter)
{
    wire_free(&letter->wire);
}

int letter_send(Line *line, const Letter *letter, Error *err)
{
    return line_send(line, buffer_bytes(&letter->wire.bytes))
               ? 0
               : error_set(err, ERROR_INTERRUPTED, "the line has ended");
}

void letter_post(Line *line, const Letter *letter)
{
    line_post(line, buffer_bytes(&letter->wire.bytes));
}

static int garbled(Error *err)
{
    return error_set(err, ERROR_CLUSTER_PROTOCOL,
                     "understand the other end: it broke the protocol");
}

int letter_receive(Line *line, const Cancel *cancel, uint64_t deadline_ms, uint64_t max_bytes,
                   Letter *letter, Error *err)
{
    letter_free(letter);
    letter->wire.is_reading = true;

    int status = line_receive(line, cancel, deadline_ms, max_bytes, &letter->wire.bytes);
    if (status == -ERROR_CANCELLED)
        return error_set(err, ERROR_CANCELLED, "cancelled");
    if (status == -ERROR_TOO_LARGE)
        return garbled(err);
    if (status < 0)
        return error_set(err, ERROR_INTERRUPTED, "the line has ended");

    WIRE_NUMBER(&letter->wire, letter->kind, LETTER_KIND_COUNT - 1);
    return letter->wire.failed ? garbled(err) : 0;
}

int letter_check(const Letter *letter, LetterKind kind, Error *err)
{
    return letter->kind == kind && wire_is_whole(&letter->wire) ? 0 : garbled(err);
}

/* Only the kinds that the runner tells apart, and none by which a back end steers it. */
void carry_error(Wire *wire, Error *error)
{
    static const ErrorKind kinds[] = { ERROR_FAILED, ERROR_CANCELLED,  ERROR_FORBIDDEN,
                                       ERROR_INPUT,  ERROR_NO_PROGRAM, ERROR_NO_MEMORY };
    size_t index = ARRAY_SIZE(kinds) - 1;

    while (index && kinds[index] != error->kind)
        index--;
    WIRE_NUMBER(wire, index, ARRAY_SIZE(kinds) - 1);
    WIRE_CHARS(wire, error->message);
    if (wire->is_reading)
        error->kind = kinds[index];
}

int letter_send_failure(Line *line, const Error *failure, const Report *report, Error *err)
{
    AUTO(letter_free) Letter letter = letter_new(LETTER_FAILED);
    Report copy = report ? *report : (Report){ 0 };
    Error cause = *failure;

    carry_error(&letter.wire, &cause);
    carry_report(&letter.wire, &copy, UINT64_MAX);
    return letter_send(line, &letter, err);
}

int letter_read_failure(Letter *letter, uint64_t output_bytes, Report *report, Error *err)
{
    AUTO(report_free) Report unwanted = { 0 };

    *err = (Error){ 0 };
    carry_error(&letter->wire, err);
    carry_report(&letter->wire, report ? report : &unwanted, output_bytes);
    letter_check(letter, LETTER_FAILED, err);
    return error_return(err);
}

void carry_isolation(Wire *wire, Isolation *isolation)
{
    static const char *const modes[] = { "namespaces", "landlock", NULL };
    static const char *const enforcers[] = { "cgroup2", "cgroup1", "watchdog", NULL };

    wire_word(wire, &isolation->mode, modes);
    wire_word(wire, &isolation->memory, enforcers);
    WIRE_NUMBER(wire, isolation->landlock_abi, INT16_MAX);
    WIRE_FLAG(wire, isolation->warm);
}

static void carry_ending(Wire *wire, Ending *ending)
{
    WIRE_NUMBER(wire, ending->wait_status, MAX_WAIT_STATUS);
    WIRE_NUMBER(wire, ending->cause, END_HOST_MEMORY);
    WIRE_NUMBER(wire, ending->wall_us, WIRE_LARGE);
    WIRE_NUMBER(wire, ending->cpu_us, WIRE_LARGE);
    WIRE_NUMBER(wire, ending->peak_memory_bytes, WIRE_LARGE);
    WIRE_NUMBER(wire, ending->peak_disk_bytes, WIRE_LARGE);
    WIRE_FLAG(wire, ending->out_of_processes);
    WIRE_FLAG(wire, ending->out_of_disk);
}

static void carry_events(Wire *wire, EventList *events)
{
    for (size_t i = 0; wire_next(wire, i, events->count, MAX_LISTED_EVENTS); i++) {
        Event event = wire->is_reading ? (Event){ 0 } : events->items[i];

        WIRE_NUMBER(wire, event.kind, EVENT_SYSCALL);
        WIRE_NUMBER(wire, event.source, SOURCE_PROGRAM);
        wire_label(wire, &event.detail);
        if (wire->is_reading) {
            event_add(events, event.kind, event.source, "%s", event.detail);
            free(event.detail);
        }
    }
}

static void carry_connections(Wire *wire, ConnectionList *list)
{
    for (size_t i = 0; wire_next(wire, i, list->count, MAX_CONNECTIONS); i++) {
        Connection *connection = WIRE_ITEM(wire, list->items, list->count, i);

        WIRE_CHARS(wire, connection->host);
        WIRE_CHARS(wire, connection->address);
        WIRE_NUMBER(wire, connection->port, MAX_PORT);
        WIRE_NUMBER(wire, connection->passage, PASSAGE_COUNT - 1);
        WIRE_NUMBER(wire, connection->sent_bytes, WIRE_LARGE);
        WIRE_NUMBER(wire, connection->received_bytes, WIRE_LARGE);
    }
}

void carry_report(Wire *wire, Report *report, uint64_t output_bytes)
{
    Buffer *streams = report->streams;

    carry_ending(wire, &report->ending);
    WIRE_NUMBER(wire, report->fate, FATE_LOST);
    WIRE_CHARS(wire, report->slot_root.text);
    WIRE_FLAG(wire, report->disk_was_full);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        wire_buffer(wire, &streams[stream],
                    output_bytes - streams[STREAM_STDOUT].size - streams[STREAM_STDERR].size);
    wire_buffer(wire, &report->fault, MAX_FAULT_BYTES);
    carry_events(wire, &report->events);
    carry_connections(wire, &report->connections);
}
