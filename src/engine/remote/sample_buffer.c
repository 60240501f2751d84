#include "engine/remote/sample_buffer.h"

static struct entry_header *begin_in(struct sample_buffer *buffer, size_t size, unsigned page)
{
    uint32_t used = atomic_load_explicit(&buffer->states[page], memory_order_relaxed);
    if (used + size > SAMPLE_PAGE_BYTES ||
        !atomic_compare_exchange_strong(&buffer->states[page], &used, used | SAMPLE_PAGE_WRITING))
        return NULL;
    struct entry_header *header =
        (struct entry_header *)&buffer->pages[page][used / sizeof(uint64_t)];
    *header = (struct entry_header){.sequence = ++buffer->sequence, .size = (uint32_t)size};
    return header;
}

struct entry_header *sample_buffer_begin(struct sample_buffer *buffer, size_t size, unsigned *page)
{
    struct entry_header *header = begin_in(buffer, size, *page);
    for (unsigned other = 0; !header && other < SAMPLE_PAGES; other++)
        header = begin_in(buffer, size, *page = other);
    return header;
}

void sample_buffer_commit(struct sample_buffer *buffer, size_t size, unsigned page)
{
    buffer->states[page] += (uint32_t)size - SAMPLE_PAGE_WRITING;
}
