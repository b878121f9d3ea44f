/* cloche serve. */
#include <string.h>
#include <sys/signalfd.h>

#include "api/listener.h"
#include "api/server.h"
#include "base/alloc.h"
#include "base/json.h"
#include "cli/commands.h"

static void print_notice(const char *message)
{
    fprintf(stderr, "cloche: %s\n", message);
}

static void announce(const Guard *guard, bool as_json)
{
    bool ipv6 = strchr(guard->host, ':') != NULL;
    AUTO_FREE char *url = alloc_printf("http://%s%s%s:%u", ipv6 ? "[" : "", guard->host,
                                       ipv6 ? "]" : "", guard->port);

    fprintf(stderr, "cloche: listening on %s\n", url);
    if (as_json) {
        json_print_line(json_pack("{so}", "url", json_from_text(url)));
    }
}

static void await_signal(int signal_fd)
{
    struct signalfd_siginfo signal;

    TEMP_FAILURE_RETRY(read(signal_fd, &signal, sizeof(signal)));
}

static void drain(Server *server, Desk *desk, int signal_fd)
{
    int drained_fd = server_drain(server);

    print_notice("finishing the admitted runs; a second signal cancels them");
    if (cancel_wait(&(Cancel){ signal_fd, -1 }, drained_fd, -1) == 0)
        return;

    /* Their callers still get an answer, unless a third signal says not to wait even for that. */
    await_signal(signal_fd);
    desk_cancel_all(desk);
    runner_cancel_all(desk->runner);
    cancel_wait(&(Cancel){ signal_fd, -1 }, drained_fd, -1);
}

int command_serve(Settings *settings, Error *err)
{
    Guard guard = { .any_host = settings->no_auth };
    AUTO_CLOSE int listener_fd = -1;
    AUTO_CLOSE int signal_fd = -1;
    Server *server = NULL;
    Runner *runner;
    Desk desk;

    /* Signals are blocked before there is any other thread, so that all inherit that. */
    settings->engine.notice = print_notice;
    if (command_catch_signals(&signal_fd, err) < 0 ||
        listener_open(settings->listen, &guard, &listener_fd, err) < 0 ||
        runner_new(&settings->engine, &runner, err) < 0)
        return error_return(err);

    desk_open(&desk, runner, &settings->engine, &settings->model);
    int status = runner_check(runner, err);
    if (status == 0)
        status = server_start(&desk, &guard, &listener_fd, &server, err);
    if (status == 0) {
        announce(&guard, settings->json);
        await_signal(signal_fd);
        drain(server, &desk, signal_fd);
    }
    server_free(server);
    desk_close(&desk);
    runner_free(runner);
    return status;
}
