/* Empties the runtime's sample buffer, in the order in which its entries were written. */
#ifndef SAMPLING_BUFFER_READER_H
#define SAMPLING_BUFFER_READER_H

#include "engine/remote/sample_buffer.h"

/* Starts with only its buffer. */
struct buffer_reader {
    struct sample_buffer *buffer;
    struct page_reading {
        uint32_t read;    /* bytes */
        uint32_t state;   /* at the last look */
        int64_t since_ns; /* it has had that state */
    } pages[SAMPLE_PAGES];
    uint64_t *copy;
};

/* The entry is a copy, and has as many bytes as its header says. */
typedef void entry_taker(void *context, const struct entry_header *entry);

/* Returns how many bytes there were. */
size_t buffer_reader_drain(struct buffer_reader *reader, entry_taker *take, void *context);

void buffer_reader_free(struct buffer_reader *reader);

#endif
