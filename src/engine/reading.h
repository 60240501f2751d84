/* Reads the application's memory and the kernel's files, with no C library and no fault. */
#ifndef ENGINE_READING_H
#define ENGINE_READING_H

#include <stdbool.h>
#include <stddef.h>

bool reading_can_read(const void *address, size_t size);

/* Of a path that the application has given; -1 if it is unreadable or too long. */
long reading_path_length(const char *path);

/* Of an array of pointers that ends in NULL, or is NULL; -1 if it is unreadable. */
long reading_array_length(const char *const *array);

/* Calls `note` until it gives false. `path` is relative to `folder`, a descriptor. False if the
 * file cannot be opened. A line that is longer than a path is cut short. */
bool reading_each_line(int folder, const char *path, bool (*note)(char *line, void *context),
                       void *context);

/* Writes the digits and a terminator, and returns where that is. */
char *reading_print_number(char *text, unsigned number);

#endif
