#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/own_io.h"
#include "base/settings.h"

/* The system calls are made directly, because libc's wrappers are points of thread cancellation. */

static int open_path(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC);
}

static long read_some(int descriptor, char *to, size_t size, size_t offset)
{
    return TEMP_FAILURE_RETRY(own_io_read(descriptor, to, size, (off_t)offset));
}

void file_close(int descriptor)
{
    int cause = errno;
    syscall(SYS_close, descriptor);
    errno = cause;
}

static bool finish(int descriptor, long last_read)
{
    file_close(descriptor);
    return last_read >= 0;
}

static const char *root_of(const char *path)
{
    bool is_own = strstr(path, "/proc/self/") == path || strstr(path, "/proc/thread-self/") == path;
    return is_own ? NULL : settings_text(SETTING_SYSROOT);
}

bool file_locate(const char *path, char *whole, size_t size)
{
    const char *root = root_of(path);
    if ((size_t)snprintf(whole, size, "%s%s", root ? root : "", path) < size)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

/* Apart, since a signal handler's stack may have no room for a path. */
__attribute__((noinline)) static int open_under_root(const char *path, int flags)
{
    char whole[PATH_MAX];
    return file_locate(path, whole, sizeof whole) ? open_path(whole, flags) : -1;
}

static int open_rooted(const char *path, int flags)
{
    return root_of(path) ? open_under_root(path, flags) : open_path(path, flags);
}

int file_open(const char *path)
{
    return open_rooted(path, O_RDONLY);
}

int file_open_located(const char *whole)
{
    return open_path(whole, O_RDONLY);
}

uint64_t file_identity(const char *path)
{
    struct stat status;
    int descriptor = open_rooted(path, O_PATH);
    return descriptor >= 0 && finish(descriptor, fstat(descriptor, &status)) ? status.st_ino : 0;
}

bool file_read(const char *path, char *text, size_t size)
{
    text[0] = '\0';
    int descriptor = file_open(path);
    if (descriptor < 0)
        return false;
    size_t length = 0;
    long got = 0;
    while (length < size - 1 &&
           (got = read_some(descriptor, text + length, size - 1 - length, length)) > 0)
        length += (size_t)got;
    if (length && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return finish(descriptor, got);
}

bool file_read_number(const char *path, long long *number)
{
    char text[32];
    char *end;
    if (!file_read(path, text, sizeof text))
        return false;
    long long value = strtoll(text, &end, 10);
    if (end == text) {
        errno = EINVAL;
        return false;
    }
    *number = value;
    return true;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

bool file_list(const char *path, struct listing *listing)
{
    *listing = (struct listing){0};
    int descriptor = file_open(path);
    if (descriptor < 0)
        return false;
    int count = scandirat(descriptor, ".", &listing->entries, is_visible, versionsort);
    listing->count = count > 0 ? (size_t)count : 0;
    return finish(descriptor, count);
}

void file_list_free(struct listing *listing)
{
    while (listing->count)
        free(listing->entries[--listing->count]);
    free(listing->entries);
    listing->entries = NULL;
}

bool file_each_line_of(int descriptor, char *buffer, size_t size,
                       bool (*visit)(char *line, void *context), void *context)
{
    size_t held = 0, offset = 0;
    bool in_cut_line = false;
    long got;
    while ((got = read_some(descriptor, buffer + held, size - 1 - held, offset)) > 0) {
        offset += (size_t)got;
        char *line = buffer;
        char *end = buffer + held + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = '\0';
            if (!in_cut_line && !visit(line, context))
                return true;
            in_cut_line = false;
        }
        held = (size_t)(end - line);
        memmove(buffer, line, held);
        if (held == size - 1) {
            buffer[held] = '\0';
            if (!in_cut_line && !visit(buffer, context))
                return true;
            in_cut_line = true;
            held = 0;
        }
    }
    if (got == 0 && held && !in_cut_line) {
        buffer[held] = '\0';
        visit(buffer, context);
    }
    return got == 0;
}

bool file_each_line(const char *path, char *buffer, size_t size,
                    bool (*visit)(char *line, void *context), void *context)
{
    int descriptor = file_open(path);
    return descriptor >= 0 &&
           finish(descriptor, file_each_line_of(descriptor, buffer, size, visit, context) ? 0 : -1);
}
