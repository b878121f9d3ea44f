/* The entry point: finds the command, loads its settings, and reports its failure. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "backend/local/isolation_setup.h"
#include "backend/local/local.h"
#include "base/alloc.h"
#include "base/install.h"
#include "base/json.h"
#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/settings_load.h"
#include "vm/host/vm_backend.h"

typedef struct CommandSpec {
    const char *name;
    Scope scope;
    int (*perform)(Settings *settings, Error *err);
    const char *summary;
    const char *usage;
} CommandSpec;

static const CommandSpec commands[] = {
    { "run", SCOPE_RUN, command_run, "run a script once, in a fresh sandbox",
      "Usage: cloche run [OPTIONS] FILE [-- ARGS]\n"
      "       cloche run [OPTIONS] -c CODE\n"
      "       cloche run [OPTIONS] -               (the code is on stdin)\n"
      "\n"
      "Runs Python, JavaScript or shell in a fresh sandbox, with no network unless you\n"
      "allow a host, and none of your files but its inputs. These are read-only, both\n"
      "beside the script and in input/. What it writes is checked and copied out.\n"
      "\n"
      "  cloche run report.py --input orders.csv\n"
      "  cloche run --lang bash --timeout 2.5 -c 'sort' < names.txt\n"
      "\n"
      "Exits 0 if all went well, with the program's own code if it failed by itself,\n"
      "124 on a timeout, 125 if Cloche could not run it, and 1 otherwise.\n" },
    { "ask", SCOPE_ASK, command_ask, "have a model write the code; run, check and repair it",
      "Usage: cloche ask [OPTIONS] \"QUESTION\" --input FILE\n"
      "\n"
      "A model writes Python for the question, from a description of the files. Cloche\n"
      "runs it, checks the result against the data, and has mistakes repaired. Without\n"
      "--expect the model writes the checks too. At a terminal it then takes follow-ups.\n"
      "\n"
      "  export OPENAI_BASE_URL=http://127.0.0.1:8080/v1 OPENAI_MODEL=local\n"
      "  cloche ask \"What is the revenue of paid orders, by product?\" --input orders.csv\n"
      "  cloche ask --continue \"And of the refunds?\"\n"
      "\n"
      "Exits 0 with an answer, 1 without, and 125 if Cloche or the model's service failed.\n" },
    { "eval", SCOPE_EVAL, command_eval, "score a model on questions with known answers",
      "Usage: cloche eval [OPTIONS] FILE\n"
      "\n"
      "Asks each question of a JSON Lines file as `cloche ask` would, and counts the answers\n"
      "that are right, wrong and verified, or wrong and marked. A line looks like this:\n"
      "\n"
      "  {\"question\": \"What is the total?\", \"inputs\": [\"orders.csv\"], \"answer\": "
      "\"450.00\"}\n"
      "\n"
      "Exits 0 whatever the score, and 125 if Cloche or the model's service failed.\n" },
    { "inspect", SCOPE_INSPECT, command_inspect, "show what a table file holds",
      "Usage: cloche inspect [OPTIONS] FILE\n"
      "\n"
      "Reads a CSV, workbook, JSON, Parquet or SQLite file as checks read it, and shows its\n"
      "columns, its first rows and whatever is ambiguous. Exits 1 if it can't be read.\n" },
    { "serve", SCOPE_SERVE, command_serve, "answer run requests over HTTP",
      "Usage: cloche serve [OPTIONS]\n"
      "\n"
      "Answers POST /v1/runs from sandboxes that were built ahead. SIGTERM or Ctrl-C\n"
      "lets admitted runs finish; a second one cancels them.\n"
      "\n"
      "  curl --json '{\"code\": \"print(6 * 7)\"}' http://127.0.0.1:5000/v1/runs\n" },
    { "worker", SCOPE_WORKER, command_worker, "run code for a service on another machine",
      "Usage: cloche worker --nats URL [OPTIONS]\n"
      "\n"
      "Takes runs from every `cloche serve --nats` at the same broker, as it has room for\n"
      "them. SIGTERM or Ctrl-C lets its runs finish; a second one gives them up.\n"
      "\n"
      "  cloche worker --nats nats://127.0.0.1:4222\n" },
    { "workers", SCOPE_WORKERS, command_workers, "list the workers that are alive",
      "Usage: cloche workers --nats URL [OPTIONS]\n"
      "\n"
      "Shows each worker at the broker: its state, its load and its environments.\n" },
    { "mcp", SCOPE_MCP, command_mcp, "be an MCP server on stdin and stdout",
      "Usage: cloche mcp [OPTIONS]\n"
      "\n"
      "Offers run_code, inspect_table and other tools to the MCP client that starts it. Code\n"
      "gets none of your files but those that a call names, within the folders of --root.\n"
      "\n"
      "  {\"mcpServers\": {\"cloche\": {\"command\": \"cloche\", \"args\": [\"mcp\"]}}}\n" },
    { "runs", SCOPE_RUNS, command_runs, "list, show, replay and verify the audit records",
      "Usage: cloche runs list | show ID | replay ID | verify  [OPTIONS]\n"
      "\n"
      "`replay` runs a record's code on its inputs again, and says what differs. `verify`\n"
      "finds a record that was changed or removed, and prints the chain's head: keep that\n"
      "elsewhere, and check it later with --head. Both exit 1 if they find anything.\n"
      "\n"
      "  cloche runs list --outcome denied\n"
      "  cloche runs replay ID --env TOKEN=...\n" },
    { "keys", SCOPE_KEYS, command_keys, "create, list and revoke API keys",
      "Usage: cloche keys create TENANT | list | revoke ID  [OPTIONS]\n"
      "\n"
      "A key shows the service which tenant is calling. `create` prints it, once. After\n"
      "the first key, every caller needs one. A running service sees changes at once.\n" },
    { "gc", SCOPE_GC, command_gc, "remove what has expired",
      "Usage: cloche gc [OPTIONS]\n"
      "\n"
      "Removes expired files, content and records, and what a crash left. A service does\n"
      "that by itself. Without flags, the periods are those it was last started with.\n" },
    { "env", SCOPE_ENV, command_env, "make and inspect package environments",
      "Usage: cloche env create NAME [OPTIONS]\n"
      "       cloche env list | show NAME | check NAME | remove NAME\n"
      "\n"
      "An environment is a Python with pinned packages, and perhaps npm packages, under a\n"
      "name and a digest. Creating one again replaces it, but only if the build succeeds.\n"
      "`check` runs sample analyses in it and compares their results.\n"
      "\n"
      "  cloche env create data             (bundled: Python 3.14, pandas, matplotlib...)\n"
      "  cloche env create mine --requirements requirements.txt --npm lodash\n"
      "  cloche run --environment mine report.py\n" },
    { "doctor", SCOPE_DOCTOR, command_doctor, "say what this host can enforce",
      "Usage: cloche doctor [OPTIONS]\n"
      "\n"
      "Tries real runs, and says what this host can enforce and how to get the rest.\n"
      "Exits 0 if code can be run.\n" },
};

int command_fail_as_usage(Error *err)
{
    err->kind = ERROR_INVALID;
    return error_return(err);
}

int command_with_store(const char *command, const Verb *verbs, const Settings *settings, Error *err)
{
    const RunConfig *config = &settings->engine;
    const StrList *operands = &settings->operands;
    AUTO(buffer_free) Buffer usage = { 0 };
    Store *store;

    for (; verbs->name; verbs++) {
        if (operands->count == (verbs->operand ? 2U : 1U) &&
            strcmp(operands->items[0], verbs->name) == 0)
            break;
        buffer_printf(&usage, "%s%s%s%s", usage.size ? " | " : "", verbs->name,
                      verbs->operand ? " " : "", bytes_of(verbs->operand).data);
    }
    if (!verbs->name)
        return error_set(err, ERROR_INVALID, "usage: cloche %s %s", command, usage.data);
    if (store_open(config->state, config->install_folder, &config->store, &store, err) < 0)
        return error_return(err);

    int code = verbs->perform(settings, store, err);
    store_close(store);
    return code;
}

int command_new_runner(RunConfig *config, Runner **ret_runner, Error *err)
{
    if (isolation_settle(config, err) < 0)
        return error_return(err);
    return runner_new(config, config_has_vms(config) ? backend_new_vm : backend_new_local,
                      ret_runner, err);
}

int command_catch_signals(int *ret_fd, Error *err)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *ret_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    return *ret_fd < 0 ? error_errno(err, "catch signals") : 0;
}

void command_await_signal(int signal_fd)
{
    struct signalfd_siginfo signal;

    TEMP_FAILURE_RETRY(read(signal_fd, &signal, sizeof(signal)));
}

static void print_overview(FILE *out)
{
    fputs("Cloche runs code that you don't trust, on your files, in a kernel sandbox.\n"
          "\n"
          "Usage: cloche COMMAND [OPTIONS]\n\n",
          out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`cloche COMMAND --help` says more, and `cloche --version` which Cloche this is.\n",
          out);
}

/* Whatever the caller left us with, a file that we open must not become a standard stream. */
static void prepare_process(void)
{
    struct rlimit files;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            _exit(EXIT_COULD_NOT);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
}

static int report_failure(const Error *err, char *const *arguments)
{
    AUTO_FREE char *message = utf8_printable(bytes_of(err->message));
    bool usage = err->kind == ERROR_INVALID || err->kind == ERROR_UNSUPPORTED ||
                 err->kind == ERROR_FORBIDDEN;

    /* Looked for by hand, since the failure may be in reading the arguments. */
    fprintf(stderr, "cloche: %s\n", message);
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++) {
        if (strcmp(*arguments, "--json") == 0) {
            json_print_line(json_pack("{s{ss ss}}", "error", "code",
                                      usage ? "invalid_request" : "unavailable", "message",
                                      message));
            break;
        }
    }
    return EXIT_COULD_NOT;
}

static int perform(const CommandSpec *command, char *const *arguments, Error *err)
{
    AUTO(settings_free) Settings settings = { 0 };

    if (settings_load(command->scope, arguments, &settings, err) < 0)
        return command_fail_as_usage(err);
    if (!settings.help)
        return command->perform(&settings, err);

    fputs(command->usage, stdout);
    settings_print_help(command->scope, stdout);
    return EXIT_SUCCESS;
}

static int exec_service(char **argv, Error *err)
{
    AUTO_FREE char *folder = NULL;

    if (install_find(&folder, err) < 0)
        return error_return(err);

    AUTO_FREE char *path = alloc_printf("%s/" INSTALL_SERVICE, folder);
    execv(path, argv);
    return error_errno(err, "start %s", path);
}

static int dispatch(char **argv, Error *err)
{
    char **arguments = argv + 1;

    /* Options may come before the command too. */
    for (char **word = arguments; *word; word++) {
        for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
            if (strcmp(*word, commands[i].name) != 0 || (word > arguments && **arguments != '-'))
                continue;
            if (!commands[i].perform)
                return exec_service(argv, err);
            memmove(arguments + 1, arguments, (size_t)(word - arguments) * sizeof(char *));
            return perform(&commands[i], arguments + 1, err);
        }
    }
    return error_set(err, ERROR_INVALID, "there is no command \"%s\" (see cloche --help)",
                     *arguments);
}

int main(int argc, char **argv)
{
    Error err;

    prepare_process();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_COULD_NOT;
    }
    if (bytes_equal_any(bytes_of(argv[1]), WORDS("--help", "-h", "help"))) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("cloche " CLOCHE_VERSION);
        return EXIT_SUCCESS;
    }

    int code = dispatch(argv, &err);
    return code < 0 ? report_failure(&err, argv + 1) : code;
}
