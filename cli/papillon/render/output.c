#include "papillon/render/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/tool.h"
#include "util/text.h"
#include "util/whole_file.h"

static const int endings[] = {SIGHUP, SIGINT, SIGTERM};

/* The one that is being written. */
static struct whole_file unfinished;

bool output_is_standard(const char *path)
{
    return strcmp(path, "-") == 0;
}

bool output_is_stream(const char *path)
{
    char target[PATH_MAX];
    struct stat status;
    return output_is_standard(path) ||
           (whole_file_follow(path, target) == 0 && lstat(target, &status) == 0 &&
            !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static bool is_one_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool are_one_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && is_one_file(&first, &second);
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool output_is_same(const char *a, const char *b)
{
    char first[PATH_MAX], second[PATH_MAX];
    if (output_is_standard(a) || output_is_standard(b))
        return strcmp(a, b) == 0;
    return are_one_file(a, b) ||
           (whole_file_follow(a, first) == 0 && whole_file_follow(b, second) == 0 &&
            strcmp(last_name(first), last_name(second)) == 0 &&
            are_one_file(dirname(first), dirname(second)));
}

/* The descriptor of this process that `path` stands for, or -1. */
static int own_descriptor(const char *path)
{
    char target[PATH_MAX];
    struct stat named, opened;
    uint64_t number;
    if (output_is_standard(path))
        return STDOUT_FILENO;
    bool is_own = whole_file_follow(path, target) == 0 && lstat(target, &named) == 0 &&
                  S_ISLNK(named.st_mode) && text_to_number(text_of(last_name(target)), &number) &&
                  stat(target, &named) == 0 && fstat((int)number, &opened) == 0 &&
                  is_one_file(&named, &opened);
    return is_own ? (int)number : -1;
}

static int check_stream(const char *path)
{
    int own = own_descriptor(path);
    if (own < 0)
        return access(path, W_OK) == 0 ? 0 : errno;
    int flags = fcntl(own, F_GETFL);
    return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? EBADF : 0;
}

static int open_file(struct whole_file *file, const char *path)
{
    char target[PATH_MAX];
    int error = whole_file_follow(path, target);
    return error ? error : whole_file_open(file, AT_FDCWD, target);
}

static int check_file(const char *path)
{
    struct whole_file file;
    int error = open_file(&file, path);
    if (!error)
        whole_file_close(&file);
    return error;
}

static void complain(const char *path, int error)
{
    tool_complain("cannot write %s: %s", output_is_standard(path) ? "the output" : path,
                  strerror(error));
}

void output_check(const char *path)
{
    int error = output_is_stream(path) ? check_stream(path) : check_file(path);
    if (error) {
        complain(path, error);
        exit(EXIT_FAILURE);
    }
}

/* A named pipe may never get a reader, so the wait for one can be interrupted. */
static int open_patiently(const char *path)
{
    const int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC;
    int descriptor = open(path, flags | O_NONBLOCK);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, O_APPEND);
    if (descriptor >= 0 || errno != ENXIO)
        return descriptor;
    sigset_t set, before;
    sigemptyset(&set);
    for (size_t i = 0; i < LENGTH(endings); i++)
        sigaddset(&set, endings[i]);
    sigprocmask(SIG_UNBLOCK, &set, &before);
    descriptor = open(path, flags);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return descriptor;
}

/* A descriptor is not opened anew, or its file would lose what the measured command wrote there. */
FILE *output_open_stream(const char *path)
{
    int own = own_descriptor(path);
    int descriptor = own < 0 ? open_patiently(path) : fcntl(own, F_DUPFD_CLOEXEC, 0);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

static int store_in_stream(const char *path, output_writer *write, const void *context)
{
    FILE *file = output_open_stream(path);
    if (!file)
        return errno;
    write(file, context);
    bool has_failed = ferror(file);
    return fclose(file) == 0 && !has_failed ? 0 : errno ? errno : EIO;
}

static void remove_unfinished(void)
{
    if (unfinished.hidden[0])
        unlinkat(unfinished.folder, unfinished.hidden, 0);
}

static void end_by_signal(int number)
{
    remove_unfinished();
    raise(number);
}

static void leave_nothing_at_an_ending(void)
{
    static bool is_arranged;
    if (is_arranged)
        return;
    is_arranged = true;
    atexit(remove_unfinished);
    const struct sigaction once = {.sa_handler = end_by_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < LENGTH(endings); i++) {
        struct sigaction before;
        if (sigaction(endings[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(endings[i], &once, NULL);
    }
}

int output_store(const char *path, output_writer *write, const void *context)
{
    if (output_is_stream(path))
        return store_in_stream(path, write, context);
    leave_nothing_at_an_ending();
    int error = open_file(&unfinished, path);
    if (error)
        return error;
    write(unfinished.stream, context);
    error = whole_file_commit(&unfinished);
    whole_file_close(&unfinished);
    return error;
}

bool output_write(const char *path, output_writer *write, const void *context)
{
    int error = output_store(path, write, context);
    if (error)
        complain(path, error);
    return !error;
}

struct json_stream output_begin_json(FILE *file)
{
    return (struct json_stream){.file = file, .layout = JSON_STREAM_SPACED};
}

void output_end_json(const struct json_stream *json)
{
    if (json->has_failed)
        tool_fail("out of memory");
}
