#include "machine/mappings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "machine/survey.h"
#include "util/maps.h"
#include "util/text.h"

static const char *const maps_files[] = FILE_OWN_PATHS("maps");

/* How the kernel spells one in a path. A file may also have this in its true name. */
static const char escaped_newline[] = "\\012";

struct scan {
    struct mapping_query *next, *end;
    size_t line_size;
    bool saw_line;
    bool line_was_cut;
    bool out_of_memory;
};

static bool take_line(char *line, void *context)
{
    struct scan *scan = context;
    struct maps_entry mapping;
    scan->saw_line = true;
    if (!maps_parse(line, &mapping))
        return true;
    for (; scan->next < scan->end && scan->next->address < mapping.end; scan->next++) {
        struct mapping_query *query = scan->next;
        if (query->address < mapping.start || *mapping.path != '/')
            continue;
        query->start = mapping.start;
        query->end = mapping.end;
        query->inode = mapping.inode;
        scan->line_was_cut = strlen(line) == scan->line_size - 1;
        scan->out_of_memory = !scan->line_was_cut && !(query->path = strdup(mapping.path));
        if (!query->path)
            return false;
    }
    return scan->next < scan->end;
}

/* Paths have no limit here, so the buffer grows until each wanted line fits. */
static int scan_file(struct scan *scan, const char *path)
{
    struct survey survey = {0};
    scan->line_size = 2 * (size_t)PATH_MAX;
    do {
        scan->line_size *= 2;
        scan->line_was_cut = false;
        char *line = malloc(scan->line_size);
        if (!line)
            return error_out_of_memory();
        if (!file_each_line(path, line, scan->line_size, take_line, scan))
            survey_note_failure(&survey, path);
        free(line);
    } while (scan->line_was_cut);
    if (scan->out_of_memory)
        return error_out_of_memory();
    return survey.spoilt ? error_code() : PAPI_OK;
}

static void unescape_newlines(char *path)
{
    size_t length = strlen(escaped_newline);
    for (char *found; (found = strstr(path, escaped_newline)); path = found + 1) {
        *found = '\n';
        memmove(found + 1, found + length, strlen(found + length) + 1);
    }
}

/* The mapping's link has the path unescaped, which tells a newline from a true backslash. It cannot
 * be read if the path is very long or the main thread has exited. */
static void restore_newlines(struct mapping_query *query)
{
    char link[64];
    char exact[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, query->start,
             query->end);
    ssize_t length = readlink(link, exact, sizeof exact - 1);
    if (length > 0 && (size_t)length <= strlen(query->path)) {
        memcpy(query->path, exact, (size_t)length);
        query->path[length] = '\0';
    } else {
        unescape_newlines(query->path);
    }
}

/* lstat for a path of any length, which it follows in pieces. */
static bool status_of(char *path, struct stat *status)
{
    int directory = AT_FDCWD;
    char *slash;
    while (directory != -1 && strlen(path) >= PATH_MAX && (slash = memrchr(path, '/', PATH_MAX))) {
        *slash = '\0';
        int inner = openat(directory, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        *slash = '/';
        if (directory != AT_FDCWD)
            close(directory);
        directory = inner;
        path = slash + 1;
    }
    if (directory == -1)
        return false;
    bool found = fstatat(directory, path, status, AT_SYMLINK_NOFOLLOW) == 0;
    if (directory != AT_FDCWD)
        close(directory);
    return found;
}

/* Devices are not compared: on overlayfs and btrfs, stat and the maps file give different ones. */
static void drop_deleted_suffix(struct mapping_query *query)
{
    char *suffix = maps_deleted_suffix(query->path);
    struct stat status;
    if (suffix && !(status_of(query->path, &status) && status.st_ino == query->inode))
        *suffix = '\0';
}

static int by_address(const void *left, const void *right)
{
    uintptr_t first = ((const struct mapping_query *)left)->address;
    uintptr_t second = ((const struct mapping_query *)right)->address;
    return (first > second) - (first < second);
}

int mappings_find(struct mapping_query *queries, size_t count)
{
    struct scan scan = {.next = queries, .end = queries + count};
    qsort(queries, count, sizeof *queries, by_address);
    for (size_t i = 0; i < COUNT_OF(maps_files) && !scan.saw_line; i++)
        if (scan_file(&scan, maps_files[i]) != PAPI_OK)
            return error_code();
    for (struct mapping_query *query = queries; query < scan.end; query++) {
        if (!query->path)
            continue;
        if (strstr(query->path, escaped_newline))
            restore_newlines(query);
        drop_deleted_suffix(query);
    }
    return PAPI_OK;
}
