#include "tests/fuzz/service.h"

#include "server/cli/flags.h"

#include <arpa/inet.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_BYTES = 256 << 20, BLOCK_BYTES = 16 << 10 };

struct reply {
    struct dl_buffer bytes;
    long status;
    struct dl_text headers;
    struct dl_text body;
};

static struct {
    const char *placeholder;
    const char *list;
    char id[64];
} fixtures[] = {{"@dataset", "GET /v1/datasets", ""},
                {"@comparison", "GET /v1/comparisons", ""},
                {"@job", "GET /v1/jobs", ""},
                {"@model", "GET /v1/models", ""}};

static struct flag_value values[MAX_FLAGS];
static struct sockaddr_in address;
static sem_t listening;
static pthread_t server;

/* The linker sends the server's call here, which is how we learn its port. */
int __real_listen(int socket, int backlog);
int __wrap_listen(int socket, int backlog);
int __wrap_listen(int socket, int backlog) {
    REQUIRE(__real_listen(socket, backlog) == 0);
    REQUIRE(getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    return sem_post(&listening);
}

static bool contains(struct dl_text text, const char *part) {
    return memmem(text.bytes, text.size, part, strlen(part)) != NULL;
}

static void append_expanded(struct dl_buffer *buffer, struct dl_text text) {
    for (const char *mark; (mark = memchr(text.bytes, '@', text.size));) {
        size_t plain = (size_t)(mark - text.bytes);
        dl_buffer_append(buffer, text.bytes, plain);
        text = (struct dl_text){mark, text.size - plain};
        size_t i = 0;
        while (i < DL_COUNT(fixtures) && !dl_text_strip_prefix(&text, fixtures[i].placeholder)) {
            i++;
        }
        dl_buffer_append_string(buffer, i < DL_COUNT(fixtures) ? fixtures[i].id : "@");
        if (i == DL_COUNT(fixtures)) {
            dl_text_strip_prefix(&text, "@");
        }
    }
    dl_buffer_append(buffer, text.bytes, text.size);
}

/* In HTTP/1.0, whose replies are not chunked, and end when the connection does. */
static struct reply exchange(struct dl_text line, struct dl_text headers, struct dl_text body) {
    struct dl_buffer request = {.limit = MOST_BYTES};
    dl_buffer_append(&request, line.bytes, line.size);
    dl_buffer_format(&request, " HTTP/1.0\nContent-Length: %zu\n%.*s\n", body.size,
                     (int)headers.size, headers.bytes);
    dl_buffer_append(&request, body.bytes, body.size);
    int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* libFuzzer's timer may interrupt this, and the wait below. */
    REQUIRE(TEMP_FAILURE_RETRY(connect(client, (struct sockaddr *)&address, sizeof address)) == 0);
    REQUIRE(send(client, request.bytes, request.size, MSG_NOSIGNAL) == (ssize_t)request.size);
    dl_buffer_release(&request);

    struct reply reply = {.bytes.limit = MOST_BYTES};
    char block[BLOCK_BYTES];
    for (ssize_t size; (size = recv(client, block, sizeof block, 0)) != 0;) {
        if (size < 0 && errno != EINTR) {
            break;
        }
        dl_buffer_append(&reply.bytes, block, size < 0 ? 0 : (size_t)size);
    }
    /* A reset, or closed connections would use up the ports. */
    setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(client);
    reply.body = dl_buffer_text(&reply.bytes);
    REQUIRE(contains(reply.body, "\r\n\r\n"));
    reply.headers = fuzz_take_until(&reply.body, "\r\n\r\n");
    reply.status = strtol(reply.headers.bytes + strlen("HTTP/1.1 "), NULL, 10);
    return reply;
}

static struct reply ask(const char *line) {
    return exchange(dl_text_of(line), dl_text_of(""), dl_text_of(""));
}

static json_t *json_of(const struct reply *reply) {
    json_t *json = json_loadb(reply->body.bytes, reply->body.size, 0, NULL);
    REQUIRE(json);
    return json;
}

static void delete_created(struct dl_text headers) {
    fuzz_take_until(&headers, "Location: ");
    struct dl_text location = fuzz_take_until(&headers, "\r");
    char line[256];
    snprintf(line, sizeof line, "DELETE %.*s?cascade=true", (int)location.size, location.bytes);
    struct reply reply = ask(line);
    REQUIRE(reply.status == 204);
    dl_buffer_release(&reply.bytes);
}

static void check(const struct reply *reply, bool has_body) {
    REQUIRE(reply->status >= 200 && reply->status < 500);
    if (has_body && (reply->status >= 400 || contains(reply->headers, "application/json"))) {
        json_t *json = json_of(reply);
        REQUIRE(reply->status < 400 ||
                json_integer_value(json_object_get(json, "status")) == reply->status);
        json_decref(json);
    }
    if (reply->status == 201 || reply->status == 202) {
        delete_created(reply->headers);
    }
}

static bool would_delete_a_fixture(struct dl_text line) {
    bool names_one = false;
    for (size_t i = 0; i < DL_COUNT(fixtures); i++) {
        names_one |= contains(line, fixtures[i].id);
    }
    return names_one && dl_text_strip_prefix(&line, "DELETE");
}

void service_try(struct dl_text line, struct dl_text headers, struct dl_text body) {
    struct dl_buffer full_line = {.limit = MOST_BYTES};
    struct dl_buffer full_body = {.limit = MOST_BYTES};
    append_expanded(&full_line, line);
    append_expanded(&full_body, body);
    if (!would_delete_a_fixture(dl_buffer_text(&full_line))) {
        struct reply reply =
            exchange(dl_buffer_text(&full_line), headers, dl_buffer_text(&full_body));
        check(&reply, !dl_text_strip_prefix(&line, "HEAD "));
        dl_buffer_release(&reply.bytes);
    }
    dl_buffer_release(&full_line);
    dl_buffer_release(&full_body);
}

static void *serve(void *unused) {
    struct dl_error error;
    REQUIRE(serve_command.run(NULL, values, &error) == DL_OK);
    return unused;
}

/* So that whatever is still allocated afterwards is a leak. */
static void stop(void) {
    raise(SIGTERM);
    pthread_join(server, NULL);
}

int LLVMFuzzerInitialize(int *count, char ***words) {
    /* The server runs its own program to convert a statistics package's file. */
    if (*count > 1 && strcmp((*words)[1], "convert") == 0) {
        _exit(EXIT_FAILURE);
    }
    char *flags[] = {"--listen", "127.0.0.1:0", "--data-dir", "data", "--workers", "0", NULL};
    const char *operand = NULL;
    struct dl_error error;
    REQUIRE(flags_parse(values, &operand, &serve_command, flags, &error) == DL_OK);
    sem_init(&listening, 0, 0);
    REQUIRE(pthread_create(&server, NULL, serve, NULL) == 0);
    sem_wait(&listening);
    for (size_t i = 0; i < DL_COUNT(fixtures); i++) {
        struct reply reply = ask(fixtures[i].list);
        json_t *page = json_of(&reply);
        const char *id = NULL;
        REQUIRE(json_unpack(page, "{s[{ss}]}", "data", "id", &id) == 0);
        snprintf(fixtures[i].id, sizeof fixtures[i].id, "%s", id);
        json_decref(page);
        dl_buffer_release(&reply.bytes);
    }
    return atexit(stop);
}
