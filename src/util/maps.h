/* Parses the lines of /proc/PID/maps, which also head the entries of smaps. It uses no memory of
 * its own, no errno and no locale, so it is safe in a signal handler. */
#ifndef UTIL_MAPS_H
#define UTIL_MAPS_H

#include <stdbool.h>
#include <stdint.h>

struct maps_entry {
    uintptr_t start, end;
    bool is_readable, is_writable, is_executable, is_shared;
    uint64_t offset; /* in the file */
    unsigned device_major, device_minor;
    uint64_t inode; /* 0 if no file is mapped */
    /* The rest of the line: a path as the kernel spells it, a name such as "[vdso]", or "". */
    const char *path;
};

/* `line` has no newline. False if it is not "start-end rwxp offset major:minor inode path". */
bool maps_parse(const char *line, struct maps_entry *entry);

/* Where the " (deleted)" that the kernel adds to the path of a removed file starts, or NULL. A file
 * may also have those words in its true name. */
char *maps_deleted_suffix(char *path);

#endif
