/* Integer work with short blocks and many calls: hashing, recursion and sorting. */
#include <stdlib.h>

#include "fail.h"
#include "numbers.h"
#include "workloads.h"

enum { BUCKET_BITS = 16, BUCKETS = 1 << BUCKET_BITS, KEYS = 100000, TALLIES = 1200000 };
enum { FIBONACCI_INDEX = 34, SORTED = 170000 };

struct entry {
    struct entry *next;
    uint64_t key, tally;
};

struct bucket {
    struct entry *first;
};

static struct entry *find_or_insert(struct bucket *buckets, uint64_t key)
{
    struct entry **link = &buckets[key * 0x9e3779b97f4a7c15U >> (64 - BUCKET_BITS)].first;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    if (!*link) {
        *link = allocate(1, sizeof **link);
        (*link)->key = key;
    }
    return *link;
}

uint64_t hash_run(void)
{
    struct bucket *buckets = allocate(BUCKETS, sizeof *buckets);
    uint64_t seed = 9, checksum = 0;
    for (int i = 0; i < TALLIES; i++)
        find_or_insert(buckets, random_below(&seed, KEYS))->tally++;

    for (int i = 0; i < BUCKETS; i++) {
        for (struct entry *entry = buckets[i].first, *next; entry; entry = next) {
            checksum = checksum_add(checksum, entry->key * entry->tally);
            next = entry->next;
            free(entry);
        }
    }
    free(buckets);
    return checksum;
}

/* NOLINTNEXTLINE(misc-no-recursion): recursion is what is timed. */
static __attribute__((noinline)) uint64_t fibonacci(unsigned index)
{
    if (index < 2)
        return index;
    uint64_t first = fibonacci(index - 1), second = fibonacci(index - 2);
    /* Otherwise the compiler turns one call into a loop, or reuses its result. */
    __asm__ volatile("" : "+r"(first), "+r"(second));
    return first + second;
}

uint64_t recursion_run(void)
{
    return fibonacci(FIBONACCI_INDEX);
}

static int ascending(const void *left, const void *right)
{
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    return (first > second) - (first < second);
}

uint64_t qsort_run(void)
{
    uint32_t *values = allocate(SORTED, sizeof *values);
    uint64_t seed = 10, checksum = 0;
    for (int i = 0; i < SORTED; i++)
        values[i] = random_next(&seed);
    qsort(values, SORTED, sizeof *values, ascending);
    for (int i = 0; i < SORTED; i++)
        checksum = checksum_add(checksum, values[i]);
    free(values);
    return checksum;
}
