/*
 * cloche mcp: a message on each line of stdin and stdout. Each tool's call has a thread of its own,
 * so that reading goes on, and a cancellation arrives while code runs.
 */
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/lock.h"
#include "cli/commands.h"
#include "mcp/calls.h"
#include "mcp/methods.h"
#include "mcp/tools.h"
#include "service/gc_thread.h"

#define ONLY_CLIENT ""

enum { CHUNK_BYTES = 65536 };

typedef struct Turn Turn;

typedef struct Dialogue {
    McpCaller caller;
    McpCalls calls;
    pthread_mutex_t writing;
    LIST_HEAD(, Turn) turns; /* only the main thread looks at this */
    int done_fd;             /* readable when a turn may be joined */
    Buffer line;
    bool is_skipping; /* the rest of a line that is too long */
} Dialogue;

struct Turn {
    Dialogue *dialogue;
    McpCaller caller;
    McpMessage request;
    McpCall call;
    Id new_session_id;
    pthread_t thread;
    _Atomic bool is_done;
    LIST_ENTRY(Turn) link;
};

/* Takes `reply` over. If the client has gone, the main thread finds out by itself. */
static void say(Dialogue *dialogue, json_t *reply)
{
    AUTO_FREE char *line = json_to_line(reply);
    LOCK_GUARD(&dialogue->writing);

    if (file_write_fd(STDOUT_FILENO, bytes_of(line)) == 0)
        file_write_fd(STDOUT_FILENO, bytes_of("\n"));
}

static void *work(void *context)
{
    Turn *turn = context;
    Dialogue *dialogue = turn->dialogue;
    json_auto_t *reply = mcp_answer(&turn->caller, &turn->request);

    mcp_calls_remove(&dialogue->calls, &turn->call);
    if (turn->call.is_cancelled)
        mcp_abandon_call(&turn->caller);
    else
        say(dialogue, json_incref(reply));
    turn->is_done = true;
    eventfd_write(dialogue->done_fd, 1);
    return NULL;
}

static void turn_free(Turn *turn)
{
    mcp_message_free(&turn->request);
    fd_close(&turn->caller.socket_fd);
    free(turn);
}

/* Takes the request over. The socket is never connected to anything, but it can be shut. */
static void start_turn(Dialogue *dialogue, McpMessage *request)
{
    Turn *turn = alloc_zeroed(sizeof(*turn));

    turn->dialogue = dialogue;
    turn->request = *request;
    request->root = NULL;
    turn->caller = dialogue->caller;
    turn->caller.new_session_id = &turn->new_session_id;
    turn->caller.socket_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    turn->call = (McpCall){ ONLY_CLIENT, request->id, .socket_fd = turn->caller.socket_fd };

    mcp_calls_add(&dialogue->calls, &turn->call);
    if (turn->caller.socket_fd >= 0 && pthread_create(&turn->thread, NULL, work, turn) == 0) {
        LIST_INSERT_HEAD(&dialogue->turns, turn, link);
        return;
    }
    mcp_calls_remove(&dialogue->calls, &turn->call);
    say(dialogue, mcp_error(request, MCP_INTERNAL_ERROR, "too many calls are under way"));
    turn_free(turn);
}

static void join_turns(Dialogue *dialogue, bool all)
{
    for (Turn *next, *turn = LIST_FIRST(&dialogue->turns); turn; turn = next) {
        next = LIST_NEXT(turn, link);
        if (!all && !turn->is_done)
            continue;
        pthread_join(turn->thread, NULL);
        LIST_REMOVE(turn, link);
        turn_free(turn);
    }
}

static void hear(Dialogue *dialogue, Bytes line)
{
    AUTO(mcp_message_free) McpMessage message = { 0 };
    json_t *refusal = mcp_message_parse(line, &message);

    if (!refusal && mcp_message_is(&message, "initialize"))
        dialogue->caller.version =
            mcp_choose_version(mcp_message_text(&message, "protocolVersion"));

    if (refusal)
        say(dialogue, refusal);
    else if (!message.id || !message.method)
        mcp_calls_hear(&dialogue->calls, ONLY_CLIENT, &message);
    else if (mcp_message_is(&message, "tools/call"))
        start_turn(dialogue, &message);
    else
        say(dialogue, mcp_answer(&dialogue->caller, &message));
}

static void end_line(Dialogue *dialogue)
{
    Bytes line = buffer_bytes(&dialogue->line);

    if (dialogue->is_skipping)
        say(dialogue, mcp_error(&(McpMessage){ 0 }, MCP_INVALID_REQUEST,
                                "the message is over the limit of 64 MiB"));
    else if (bytes_trim(line).size)
        hear(dialogue, line);
    buffer_free(&dialogue->line);
    dialogue->is_skipping = false;
}

/* Returns false at the end of stdin. */
static bool listen_once(Dialogue *dialogue)
{
    char chunk[CHUNK_BYTES];
    ssize_t got = read(STDIN_FILENO, chunk, sizeof(chunk));

    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return true;
    for (Bytes rest = { chunk, got > 0 ? (size_t)got : 0 }; rest.size;) {
        size_t left = rest.size;
        Bytes part = bytes_split(&rest, '\n');

        dialogue->is_skipping |= dialogue->line.size + part.size > MAX_REQUEST_BYTES;
        if (!dialogue->is_skipping)
            buffer_append(&dialogue->line, part);
        if (part.size < left)
            end_line(dialogue);
    }
    if (got <= 0)
        end_line(dialogue);
    return got > 0;
}

/* After the end of stdin, what was asked is still answered, for as long as anyone listens. */
static void converse(Dialogue *dialogue, int signal_fd)
{
    enum { WATCH_STDIN, WATCH_STDOUT, WATCH_SIGNALS, WATCH_TURNS };
    struct pollfd fds[] = {
        [WATCH_STDIN] = { STDIN_FILENO, POLLIN, 0 },
        [WATCH_STDOUT] = { STDOUT_FILENO, 0, 0 },
        [WATCH_SIGNALS] = { signal_fd, POLLIN, 0 },
        [WATCH_TURNS] = { dialogue->done_fd, POLLIN, 0 },
    };

    while ((fds[WATCH_STDIN].fd >= 0 || !LIST_EMPTY(&dialogue->turns)) &&
           TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1)) > 0 && !fds[WATCH_STDOUT].revents &&
           !fds[WATCH_SIGNALS].revents) {
        if (fds[WATCH_STDIN].revents && !listen_once(dialogue))
            fds[WATCH_STDIN].fd = -1;
        if (fds[WATCH_TURNS].revents && eventfd_read(dialogue->done_fd, &(eventfd_t){ 0 }) == 0)
            join_turns(dialogue, false);
    }
    mcp_calls_cancel_all(&dialogue->calls);
    join_turns(dialogue, true);
    buffer_free(&dialogue->line);
}

static int find_roots(const StrList *given, StrList *roots, Error *err)
{
    for (size_t i = 0; i < given->count; i++) {
        AUTO_FREE char *real = realpath(given->items[i], NULL);
        struct stat st;

        if (!real || stat(real, &st) < 0 || !S_ISDIR(st.st_mode))
            return error_set(err, ERROR_INVALID, "--root %s is not a folder", given->items[i]);
        strlist_add(roots, real);
    }
    return 0;
}

static void print_notice(void *context, const char *message)
{
    fprintf(context, "cloche: %s\n", message);
}

static void print_failed_sweep(void *context, const Sweep *sweep, const Error *failure)
{
    (void)sweep;
    if (failure)
        print_notice(context, failure->message);
}

/* A client may keep this process too briefly for the GC thread's first round, so one follows. */
static int converse_and_sweep(Dialogue *dialogue, int signal_fd, Error *err)
{
    Runner *runner = dialogue->caller.runner;
    Store *store = runner_store(runner);
    GcThread *gc_thread;
    Error failure;

    store_keep_shorter_periods_private(store);

    /* With a full disk it starts all the same, since its GC thread may make room. */
    if ((store_check(store, &failure) != -ERROR_DISK_FULL && runner_check(runner, err) < 0) ||
        gc_thread_start(store, (SweepReporter){ print_failed_sweep, stderr }, &gc_thread, err) < 0)
        return error_return(err);
    converse(dialogue, signal_fd);
    gc_thread_stop(gc_thread);
    if (store_sweep(store, &(Cancel){ signal_fd, -1 }, &(Sweep){ 0 }, &failure) < 0)
        print_notice(stderr, failure.message);
    return 0;
}

int command_mcp(Settings *settings, Error *err)
{
    AUTO(strlist_free) StrList roots = { 0 };
    AUTO_CLOSE int done_fd = eventfd(0, EFD_CLOEXEC);
    AUTO_CLOSE int signal_fd = -1;
    Sessions sessions;
    Runner *runner;

    if (done_fd < 0)
        return error_errno(err, "make an eventfd");
    settings->engine.observer = (Observer){ .on_notice = print_notice, .context = stderr };
    if (find_roots(&settings->roots, &roots, err) < 0 ||
        command_catch_signals(&signal_fd, err) < 0 ||
        command_new_runner(&settings->engine, &runner, err) < 0)
        return error_return(err);

    Dialogue dialogue = {
        .caller = { runner, &sessions, &settings->engine, DEFAULT_TENANT, .roots = &roots,
                    .version = mcp_choose_version(NULL), .socket_fd = -1 },
        .calls.mutex = PTHREAD_MUTEX_INITIALIZER,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .done_fd = done_fd,
    };
    sessions_init(&sessions, runner);
    int status = converse_and_sweep(&dialogue, signal_fd, err);
    sessions_destroy(&sessions);
    runner_free(runner);
    return status;
}
