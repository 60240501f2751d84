/* The part of the shared counts through which threads hand their samples to the reader.
 *
 * A thread takes any page that has room, appends one entry, and lets the page go. The reader frees
 * a page that it has read to the end. So a thread that is killed holds up nobody, and what it has
 * written is still there. Neither side trusts a size that it reads. */
#ifndef ENGINE_REMOTE_SAMPLE_BUFFER_H
#define ENGINE_REMOTE_SAMPLE_BUFFER_H

#include <stdalign.h>
#include <stdatomic.h>

#include "engine/engine.h"

enum { SAMPLE_PAGES = 64, SAMPLE_PAGE_BYTES = 128 << 10 };

/* A page's state has the bytes that are complete, and this flag. */
enum { SAMPLE_PAGE_WRITING = 1 << 30 };

struct sample_buffer {
    alignas(4096) _Atomic uint64_t sequence; /* of the latest entry */
    _Atomic uint64_t lost;                   /* samples */
    _Atomic uint32_t readings;               /* by the reader, so far */
    _Atomic uint32_t stalled; /* `readings` plus 1, when a thread last waited in vain */
    _Atomic uint32_t threads; /* that have started */
    _Atomic uint32_t states[SAMPLE_PAGES];
    alignas(4096) uint64_t pages[SAMPLE_PAGES][SAMPLE_PAGE_BYTES / sizeof(uint64_t)];
};

struct entry_header {
    uint64_t sequence;
    uint32_t size; /* with all that follows; a multiple of 8 */
    enum entry_kind { ENTRY_MAPPING, ENTRY_SAMPLE } kind;
    int pid, tid;
    uint64_t is_foreign; /* those are of another PID namespace */
};

/* Code that the process has mapped, as /proc shows it. */
struct mapping_entry {
    struct entry_header header;
    uint64_t start, end, offset, inode;
    char path[];
};

enum { SAMPLED_REGISTERS = 33, MOST_SAMPLED_STACK = 40 << 10 };

/* The registers and the stack are those of just before the sample's instruction, or just after. */
struct sample_entry {
    struct entry_header header;
    uint64_t registers[SAMPLED_REGISTERS]; /* in DWARF's order */
    struct engine_sample sample;
    uint64_t stack[];
};

/* Room for an entry, whose header has its sequence and size; NULL if the buffer is full. `*page` is
 * where to look first, and says where it is. */
struct entry_header *sample_buffer_begin(struct sample_buffer *buffer, size_t size, unsigned *page);
void sample_buffer_commit(struct sample_buffer *buffer, size_t size, unsigned page);

#endif
