/* The machine, as the library sees it. With PAPILLON_SYSROOT, that is a recorded one. */
#ifndef DOCTOR_MACHINE_H
#define DOCTOR_MACHINE_H

#include <papi.h>
#include <sys/utsname.h>

#include "util/json_stream.h"

/* A cache or a TLB. What nothing tells is 0. */
struct machine_cache {
    int level, ways;
    const char *type;
    int size;        /* in bytes, or a TLB's in entries */
    int entry_bytes; /* of a line, or of a page */
};

struct machine {
    PAPI_hw_info_t info;
    struct utsname system;
    const char *sysroot; /* NULL if there is none */
    struct machine_cache *caches, *tlbs;
    size_t cache_count, tlb_count;
};

/* It is a copy, which outlasts a new start of the library. */
struct machine machine_describe(void);
void machine_free(struct machine *machine);

void machine_print(const struct machine *machine);
void machine_write(const struct machine *machine, struct json_stream *json);

/* Opens one of the kernel's files where the library would. NULL, with errno, on failure. */
FILE *machine_open_file(const char *path);

/* The number that such a file starts with. */
bool machine_read_number(const char *path, long long *number);

#endif
