/* zlib at its default level, on text whose words are as unevenly common as a language's. */
#include <math.h>
#include <stdlib.h>
#include <zlib.h>

#include "fail.h"
#include "numbers.h"
#include "workloads.h"

enum { TEXT_SIZE = 450000, VOCABULARY = 5000 };

static unsigned char text[TEXT_SIZE];

/* A word's rank seeds its spelling. */
static size_t append_word(size_t used, uint64_t rank)
{
    static const unsigned char letters[] = "eeeetttaaaooiinnsshhrrdlcumwfgypbvk";
    uint64_t seed = rank;
    for (uint32_t left = 2 + random_below(&seed, 8); left && used < TEXT_SIZE; left--)
        text[used++] = letters[random_below(&seed, sizeof letters - 1)];
    if (used < TEXT_SIZE)
        text[used++] = ' ';
    return used;
}

void deflate_prepare(void)
{
    uint64_t seed = 11;
    for (size_t used = 0; used < TEXT_SIZE;)
        used = append_word(used, (uint64_t)pow(VOCABULARY, random_fraction(&seed)));
}

uint64_t deflate_run(void)
{
    uLongf size = compressBound(TEXT_SIZE);
    unsigned char *packed = allocate(size, 1);
    if (compress(packed, &size, text, TEXT_SIZE) != Z_OK)
        fail("zlib could not compress");
    uint64_t checksum = crc32(0, packed, (uInt)size);
    free(packed);
    return checksum;
}
