#include "sources/perf/pool.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

struct block {
    struct block *next;
    max_align_t bytes[];
};

static struct block *_Atomic newest;

static void *allocate(size_t size)
{
    struct block *block = malloc(sizeof *block + size);
    if (!block) {
        error_out_of_memory();
        return NULL;
    }
    block->next = newest;
    while (!atomic_compare_exchange_weak(&newest, &block->next, block))
        continue;
    return block->bytes;
}

void *pool_copy(const void *bytes, size_t size)
{
    void *copy = allocate(size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

char *pool_print(const char *format, ...)
{
    va_list parts;
    va_start(parts, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, parts) + 1;
    va_end(parts);
    char *text = allocate(size);
    va_start(parts, format);
    if (text)
        vsnprintf(text, size, format, parts);
    va_end(parts);
    return text;
}

void pool_forget(void)
{
    for (struct block *block = atomic_exchange(&newest, NULL), *next; block; block = next) {
        next = block->next;
        free(block);
    }
}
