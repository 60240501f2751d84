/* Reading the kernel's small text files, with no allocation.
 *
 * Paths are absolute. They are looked up under PAPILLON_SYSROOT when that is set, so that a
 * recorded machine can stand in for this one; /proc/self and /proc/thread-self are always live.
 * Failures set errno and record no error, because a missing file is often normal. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The paths to try in turn for a file on this process's memory. /proc/self is the main thread,
 * which has no memory once it has exited. */
#define FILE_OWN_PATHS(name)                                                                       \
    {                                                                                              \
        "/proc/self/" name, "/proc/thread-self/" name                                              \
    }

/* Opens for reading, close-on-exec. Returns the descriptor, or -1. */
int file_open(const char *path);
void file_close(int descriptor);

/* file_open in two steps, of which the second does not look at the environment. */
bool file_locate(const char *path, char *whole, size_t size);
int file_open_located(const char *whole);

/* A number that changes when the file or directory is made anew; 0 if it cannot be found. */
uint64_t file_identity(const char *path);

/* Reads as much as fits, drops a final newline, and terminates. */
bool file_read(const char *path, char *text, size_t size);

/* Reads a file that starts with a decimal number. */
bool file_read_number(const char *path, long long *number);

/* The names in a directory that do not start with a dot, with numbers in order. The one function
 * here that allocates; it is a point of thread cancellation. */
struct listing {
    size_t count;
    struct dirent **entries;
};

bool file_list(const char *path, struct listing *listing);
void file_list_free(struct listing *listing);

/* Calls `visit` on each line, without its newline, until it returns false. A line that is longer
 * than `buffer` is cut short. Safe in a signal handler for paths under /proc/self. */
bool file_each_line(const char *path, char *buffer, size_t size,
                    bool (*visit)(char *line, void *context), void *context);

/* The same, from the start of a file that stays open. */
bool file_each_line_of(int descriptor, char *buffer, size_t size,
                       bool (*visit)(char *line, void *context), void *context);

#endif
