/* The runtime's own code and data, as runtime.ld lays them out. */
#ifndef RUNTIME_IMAGE_H
#define RUNTIME_IMAGE_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)
extern const char image_start[], image_data[], image_end[];
extern const char image_limit[];                  /* of its variables */
extern const char image_note[], image_note_end[]; /* which has its build ID */
#pragma GCC visibility pop

/* Before any pointer in its data is used. */
void image_relocate(void);

/* Puts a copy in the place of the file's pages. */
bool image_leave_file(void);

#endif
