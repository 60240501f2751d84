/* Empties the sample buffer: the file through which the agents hand over their samples.
 * agent/record/spool.h has its layout, `struct spool`. A recording has each module and each chain
 * of callers once, and sums of the samples that share a thread and a stack. */
#ifndef RECORD_SAMPLE_BUFFER_H
#define RECORD_SAMPLE_BUFFER_H

#include "agent/record/spool.h"
#include "papillon/results/recording_writer.h"

struct written_module {
    struct recorded_module key;
};

struct written_frame {
    struct recorded_frame key;
};

/* Starts with only its file. */
struct sample_buffer {
    struct spool *file;
    uint32_t bytes_read[SPOOL_PAGES];
    MAP_OF(struct written_module) modules;
    MAP_OF(struct written_frame) frames;
    size_t *module_numbers; /* in the recording, by the id that a process gave the module */
    size_t id_count;
};

/* Adds the samples, and any new modules and frames, to `batch`. True if the buffer was filling up.
 */
bool sample_buffer_collect(struct sample_buffer *buffer, struct recording_batch *batch);

/* All but its file. */
void sample_buffer_free(struct sample_buffer *buffer);

#endif
