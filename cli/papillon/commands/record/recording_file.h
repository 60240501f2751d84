/* Where a recording goes while it is made. It grows under its own name, so that it can be read if
 * this process is killed. An earlier one becomes the backup, and gets its name back if the new one
 * cannot be stored. The new one then goes on in memory. */
#ifndef RECORD_RECORDING_FILE_H
#define RECORD_RECORDING_FILE_H

#include "papillon/results/recording_writer.h"

/* Before the command runs. Ends this one if another recording is being made under that name, or if
 * an earlier one cannot be kept. */
void recording_file_claim(const char *path);

/* Also before the command runs. If that cannot start, every file stays as it was. */
void recording_file_write_head(const struct recording_head *head);

/* Once the command has started. */
void recording_file_publish(void);

void recording_file_write_batch(const struct recording_batch *batch);

/* Strings are interned. */
struct recording_fate {
    const char *failure; /* NULL if it is whole, and under its name */
    const char *backup;  /* where the earlier one is, if it was moved */

    /* After a failure. */
    char *text; /* all of it, for the caller to free; NULL if some was lost */
    size_t size;
    const char *copy; /* where all of it is, or NULL */
    const char *part; /* without a copy, where its beginning is, or NULL */
};

struct recording_fate recording_file_close(void);

#endif
