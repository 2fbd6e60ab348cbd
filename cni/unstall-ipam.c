/* The CNI plugin. It hands each call to the node's agent, and prints the answer.
 * src/unstall/ipam/cni/wire.py describes what passes between them.
 *
 * It lives for a millisecond, so it frees and closes nothing that its exit will.
 */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "json.h"

#ifndef DEFAULT_SOCKET
#define DEFAULT_SOCKET "/run/unstall/ipam.sock"
#endif
#ifndef ADD_SECONDS
#define ADD_SECONDS 75 /* longer than the agent waits, and shorter than the kubelet does */
#endif
#ifndef OTHER_SECONDS
#define OTHER_SECONDS 5
#endif
#define WIRE "unstall-cni 1"
#define MOST_BYTES (1 << 20)
#define MOST_TOMBSTONES 4096 /* /run is memory, and the kubelet retries for ever */
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum code {
    BAD_ENVIRONMENT = 4,
    IO_FAILURE = 5,
    UNDECODABLE = 6,
    BAD_CONFIG = 7,
    TRY_LATER = 11,
    NOT_AVAILABLE = 50,
};

static const char *const VARIABLES[] = {
    "CNI_COMMAND", "CNI_CONTAINERID", "CNI_IFNAME", "CNI_NETNS", "CNI_ARGS",
};
static const char *const FLAT_FILES[] = {
    "/etc/kubernetes/cni/net.d/whereabouts.d/whereabouts.conf",
    "/etc/cni/net.d/whereabouts.d/whereabouts.conf",
    "/host/etc/cni/net.d/whereabouts.d/whereabouts.conf",
};

static const char *command;
static char version[32] = "1.1.0", called_at[32];
static volatile sig_atomic_t is_overdue;

static bool command_is(const char *name) { return strcmp(command, name) == 0; }

static _Noreturn void fail(enum code code, const char *problem, const char *what, const char *why)
{
    printf("{\"cniVersion\":\"");
    json_print_escaped(version);
    printf("\",\"code\":%d,\"msg\":\"unstall-ipam: %s\",\"details\":\"", code, problem);
    json_print_escaped(what);
    printf(": %s\"}\n", why);
    exit(1);
}

/* ---- Bounded input and output. Each function leaves the reason for a failure in errno. */

static void note_overdue(int signal) { is_overdue = signal; }

/* The signal repeats, so that it also interrupts a system call that began just after it. */
static void limit_time(int seconds)
{
    struct itimerval timer = {.it_value.tv_sec = seconds, .it_interval.tv_usec = 100000};
    struct sigaction action = {.sa_handler = note_overdue};
    sigemptyset(&action.sa_mask);
    sigaction(SIGALRM, &action, NULL);
    sigprocmask(SIG_SETMASK, &action.sa_mask, NULL); /* the caller's mask is inherited */
    setitimer(ITIMER_REAL, &timer, NULL);
}

static const char *reason(void) { return strerror(errno == EINTR ? ETIMEDOUT : errno); }

/* To the end of the file, or to an error, which `errno` tells apart. A NUL follows the text. */
static struct text read_all(int fd, char buffer[static MOST_BYTES + 2])
{
    size_t size = 0;
    ssize_t got;
    do {
        errno = 0;
        got = read(fd, buffer + size, MOST_BYTES + 1 - size);
        if (got > 0 && ((size += got) > MOST_BYTES || is_overdue))
            errno = is_overdue ? ETIMEDOUT : EFBIG;
    } while (got > 0 && !errno);
    buffer[size] = '\0';
    return (struct text){buffer, size};
}

static bool write_all(int fd, struct text text)
{
    while (text.size) {
        ssize_t put = write(fd, text.start, text.size);
        if (put < 0)
            return false;
        text = (struct text){text.start + put, text.size - put};
    }
    return true;
}

/* ---- The request */

/* Read here, on the host, since an agent in a container has other files. */
static struct text flat_file(struct text ipam)
{
    static char buffer[MOST_BYTES + 2];
    char own[PATH_MAX] = "";
    if (!json_string(json_member(ipam, "configuration_path"), own, sizeof own))
        fail(BAD_CONFIG, "invalid network configuration", "configuration_path", "not a path");
    for (size_t i = 0; i <= COUNT(FLAT_FILES); i++) {
        const char *path = i ? FLAT_FILES[i - 1] : own;
        int fd = open(path, O_RDONLY);
        if (fd < 0 && errno == ENOENT)
            continue;
        struct text text = fd < 0 ? NO_TEXT : read_all(fd, buffer);
        if (errno)
            fail(IO_FAILURE, "cannot read the flat file", path, reason());
        return text;
    }
    return NO_TEXT;
}

static void add_field(FILE *request, const char *name, struct text value)
{
    if (!value.start)
        return;
    fprintf(request, "%s %zu\n", name, value.size);
    fwrite(value.start, 1, value.size, request);
}

static struct text text_of(const char *string)
{
    return string ? (struct text){string, strlen(string)} : NO_TEXT;
}

static struct text build_request(struct text config, struct text flat)
{
    char *start;
    size_t size;
    FILE *request = open_memstream(&start, &size);
    if (!request)
        fail(IO_FAILURE, "cannot build the request", "memory", reason());
    fputs(WIRE "\n", request);
    for (size_t i = 0; i < COUNT(VARIABLES); i++)
        add_field(request, VARIABLES[i], text_of(getenv(VARIABLES[i])));
    add_field(request, "called_at", text_of(called_at));
    add_field(request, "config", config);
    add_field(request, "flat_file", flat);
    fputs("\n", request);
    if (ferror(request) || fclose(request))
        fail(IO_FAILURE, "cannot build the request", "memory", reason());
    return (struct text){start, size};
}

/* ---- The agent */

static int connect_to(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    return fd < 0 || connect(fd, (const struct sockaddr *)address, sizeof *address) ? -1 : fd;
}

/* The answer's CNI code, or -1 if no whole answer came. */
static int ask(int agent, struct text request, struct text *output)
{
    static char buffer[MOST_BYTES + 2];
    write_all(agent, request); /* an agent that stops reading still says why */
    struct text answer = read_all(agent, buffer);
    int failure = errno;
    char header[64];
    unsigned short code;
    size_t size;
    if (sscanf(buffer, WIRE " %3hu %7zu", &code, &size) == 2) {
        /* sscanf forgives too much, so the header must also be the one that we would write. */
        size_t length = snprintf(header, sizeof header, WIRE " %hu %zu\n", code, size);
        if (!strncmp(buffer, header, length) && answer.size - length == size) {
            *output = (struct text){buffer + length, size};
            return code;
        }
    }
    errno = failure ? failure : answer.size ? EPROTO : ECONNRESET;
    return -1;
}

/* Leaves the DEL for the agent to find. The file has its name only once it is whole. */
static bool spool(const char *socket_path, struct text config)
{
    char folder[PATH_MAX], draft[64], final[64], named[512];
    snprintf(folder, sizeof folder, "%s.deleted", socket_path);
    snprintf(draft, sizeof draft, "%s-%d.new", called_at, getpid());
    snprintf(final, sizeof final, "%s-%d.del", called_at, getpid());
    struct text name = json_member(config, "name");
    if (name.start && name.size < 400) { /* a DEL needs no more of the configuration */
        snprintf(named, sizeof named, "{\"name\":%.*s}", (int)name.size, name.start);
        config = text_of(named);
    }
    mkdir(folder, 0700);
    int at = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    DIR *listing = at < 0 ? NULL : fdopendir(at);
    if (!listing)
        return false;
    for (int count = -2; readdir(listing);) /* "." and ".." */
        if (++count >= MOST_TOMBSTONES) {
            errno = EDQUOT;
            return false;
        }
    int fd = openat(at, draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return fd >= 0 && write_all(fd, build_request(config, NO_TEXT)) &&
           renameat(at, draft, at, final) == 0;
}

static int print_versions(void)
{
    printf("{\"cniVersion\":\"");
    json_print_escaped(version);
    puts("\",\"supportedVersions\":[\"0.3.0\",\"0.3.1\",\"0.4.0\",\"1.0.0\",\"1.1.0\"]}");
    return 0;
}

static int forward(struct text config)
{
    struct text ipam = json_member(config, "ipam"), output = NO_TEXT;
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = DEFAULT_SOCKET};
    char *path = address.sun_path;
    if (!json_string(json_member(ipam, "socket"), path, sizeof address.sun_path) || *path != '/') {
        if (command_is("DEL"))
            return 0; /* no ADD got this far */
        fail(BAD_CONFIG, "invalid network configuration", "socket",
             "not an absolute path of at most 107 bytes");
    }
    bool only_frees = command_is("DEL") || command_is("GC");
    struct text request = build_request(config, only_frees ? NO_TEXT : flat_file(ipam));

    int agent = connect_to(&address);
    int code = agent < 0 ? -1 : ask(agent, request, &output);
    if (command_is("DEL") && (code < 0 || code == TRY_LATER || code == IO_FAILURE)) {
        /* Deleting a pod must not hang. Without a tombstone, the agent finds the leak later. */
        if (!spool(path, config))
            fprintf(stderr, "unstall-ipam: no tombstone was left: %s\n", reason());
        return 0;
    }
    if (code < 0)
        fail(command_is("STATUS") ? NOT_AVAILABLE : TRY_LATER,
             agent < 0 && errno != EINTR ? "the node's agent is not running, try again later"
                                         : "the node's agent gave no answer, try again later",
             path, reason());
    return !write_all(STDOUT_FILENO, output) || code;
}

int main(void)
{
    static char buffer[MOST_BYTES + 2];
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    snprintf(called_at, sizeof called_at, "%lld.%09ld", (long long)now.tv_sec, now.tv_nsec);

    command = getenv("CNI_COMMAND");
    if (!command || !*command) {
        fputs("unstall-ipam is a CNI plugin. Name it as the type in an ipam block.\n", stderr);
        fail(BAD_ENVIRONMENT, "invalid environment", "CNI_COMMAND", "not set");
    }
    if (!(command_is("ADD") || command_is("DEL") || command_is("CHECK") || command_is("GC") ||
          command_is("STATUS") || command_is("VERSION")))
        fail(BAD_ENVIRONMENT, "invalid environment", "CNI_COMMAND", "not a CNI command");
    signal(SIGPIPE, SIG_IGN);
    limit_time(command_is("ADD") ? ADD_SECONDS : OTHER_SECONDS);

    struct text config = read_all(STDIN_FILENO, buffer);
    if (errno && !command_is("VERSION"))
        fail(errno == EFBIG ? UNDECODABLE : IO_FAILURE, "cannot read the network configuration",
             "standard input", errno == EFBIG ? "over 1 MiB" : reason());
    char asked[sizeof version] = "";
    if (json_string(json_member(config, "cniVersion"), asked, sizeof asked) && *asked)
        strcpy(version, asked);
    if (command_is("VERSION"))
        return print_versions();
    if (!json_is_object(config))
        fail(UNDECODABLE, "cannot read the network configuration", "standard input",
             "not a JSON object");
    /* A runtime always names the network. It turns a failed STATUS into a NotReady node, whose
     * running pods are then evicted, where a failed ADD only makes one new pod wait. */
    const char *name = json_member(config, "name").start;
    if (command_is("STATUS") && name && *name == '"')
        return 0;
    return forward(config);
}
