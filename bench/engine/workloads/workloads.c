#include "workloads.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "fail.h"

const struct workload workloads[] = {
    {"dense", "matrix multiply, loops in ikj order", dense_prepare, dense_run},
    {"stencil", "seven-point heat diffusion in a cube", NULL, stencil_run},
    {"sparse", "products of a CSR matrix and a vector", sparse_prepare, sparse_run},
    {"lookups", "binary search and interpolation in large tables", lookups_prepare, lookups_run},
    {"hash", "inserts and searches in a chained hash table", NULL, hash_run},
    {"recursion", "Fibonacci numbers, with every call made", NULL, recursion_run},
    {"qsort", "the C library's sort", NULL, qsort_run},
    {"deflate", "zlib's compression of text", deflate_prepare, deflate_run},
    {"sqlite", "inserts, an index and queries in memory", NULL, sqlite_run},
    {"libm", "option prices and great-circle distances", NULL, libm_run},
    {"objects", "C++ with virtual calls, containers and exceptions", NULL, objects_run},
    {"lua", "a script in Lua's bytecode interpreter", NULL, lua_run},
};
enum { COUNT = sizeof workloads / sizeof *workloads };
const int workload_count = COUNT;

const struct workload *workload_named(const char *name)
{
    for (int i = 0; i < COUNT; i++)
        if (strcmp(name, workloads[i].name) == 0)
            return &workloads[i];
    fail("there is no workload \"%s\"; --help lists them", name);
}

void workload_prepare(const struct workload *workload)
{
    static bool prepared[COUNT];
    if (workload->prepare && !prepared[workload - workloads])
        workload->prepare();
    prepared[workload - workloads] = true;
}

void workload_verify(const struct workload *workload, const char *mode, uint64_t checksum,
                     uint64_t native)
{
    if (checksum != native)
        fail("%s has the checksum %" PRIx64 " in mode %s, but %" PRIx64 " natively", workload->name,
             checksum, mode, native);
}
