/*
 * An uploaded form. The parser reads its type from a connection, so each input is a request to a
 * server in this process. Its first line is the Content-Type, and the rest is the form.
 */
#include <sys/socket.h>

#include "base/file.h"
#include "fuzz.h"
#include "http/form_files.h"

typedef struct Trial {
    Bytes form;
    size_t piece_bytes;
} Trial;

static void check_files(const FormFiles *files, Bytes form)
{
    uint64_t end = 0;

    for (const FormFile *file = files->items; file < files->items + files->count; file++) {
        assert(file->offset == end && strlen(file->name) <= form.size);
        assert(!file->bytes ||
               memmem(form.data, form.size, files->content.small.data + end, file->bytes));
        end += file->bytes;
    }
    assert(files->count && end == files->content.size);
}

static void read_form(const HttpRequest *http, const Trial *trial)
{
    _Atomic uint64_t all_bytes = 0;
    AUTO(form_files_free) FormFiles files = { .content.all_bytes = &all_bytes };
    Error err;
    int status = form_files_begin(&files, http, &err);

    for (Bytes rest = trial->form; status == 0 && rest.size;
         rest = bytes_skip(rest, trial->piece_bytes))
        status = form_files_add(&files, bytes_head(rest, trial->piece_bytes), &err);
    if (status < 0 || form_files_end(&files, &err) < 0)
        assert(err.kind == ERROR_INVALID || err.kind == ERROR_MEDIA_TYPE);
    else
        check_files(&files, trial->form);
}

// NOLINTBEGIN(readability-non-const-parameter): the library's signature
static enum MHD_Result on_request(void *trial, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *size, void **state)
{
    (void)path, (void)method, (void)version, (void)body, (void)size, (void)state;
    read_form(&(HttpRequest){ .connection = connection }, trial);
    return MHD_NO;
}
// NOLINTEND(readability-non-const-parameter)

/* The first byte chooses the size of the pieces in which the form arrives. */
static void form(Bytes input)
{
    static const size_t piece_sizes[] = { SIZE_MAX, 1, 7, 64 };
    static struct MHD_Daemon *server;
    static Trial trial;
    AUTO(buffer_free) Buffer head = { 0 };
    int fds[2];

    if (!server)
        server = MHD_start_daemon(MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request, &trial,
                                  MHD_OPTION_END);
    trial.piece_bytes = piece_sizes[fuzz_choose(&input, ARRAY_SIZE(piece_sizes))];

    Bytes type = bytes_split(&input, '\n');
    trial.form = input;
    buffer_printf(&head, "POST / HTTP/1.0\r\nContent-Type: %.*s\r\n\r\n", (int)type.size,
                  type.data);
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, fds) == 0);

    AUTO_CLOSE int client_fd = fds[0];
    assert(file_write_fd(client_fd, buffer_bytes(&head)) == 0 && shutdown(client_fd, SHUT_WR) == 0);
    assert(MHD_add_connection(server, fds[1], &(struct sockaddr){ .sa_family = AF_UNIX },
                              sizeof(sa_family_t)) == MHD_YES);
    do
        MHD_run(server);
    while (MHD_get_daemon_info(server, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_dispatch((Parser[]){ form }, 1, data, size);
}
