/* The programs and libraries that samples have met: what tells each from others, and its unwind
 * tables. All is copied from the file, which may then be changed or removed; or from the process,
 * if that has happened already. */
#ifndef UNWIND_IMAGE_H
#define UNWIND_IMAGE_H

#include "papillon/results/recording.h"
#include "papillon/unwind/address_space.h"
#include "papillon/unwind/cfi.h"
#include "util/elf.h"

struct image {
    struct recorded_module module;
    size_t number; /* in the recording, from 1; 0 until it is in there */
    uint64_t entry_point;
    ElfW(Phdr) * segments;
    size_t segment_count;
    struct cfi_table table;
};

struct known_image {
    struct recorded_module key;
    struct image *image;
};

/* Starts zeroed. */
struct images {
    MAP_OF(struct known_image) all;
};

struct code_place {
    struct image *image; /* NULL for code that is in none */
    uint64_t address;    /* as the file has it */
};

/* Of an address in the space of thread `tid`. */
struct code_place images_locate(struct images *images, const struct address_space *space, int tid,
                                uint64_t address);

void images_free(struct images *images);

#endif
