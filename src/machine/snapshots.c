#include "machine/snapshots.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* A list is the first entries of a block. A block has room to spare, so a program that asks after
 * each dlopen uses memory in proportion to its libraries, and not to their square. */
struct snapshot_block {
    struct snapshot_block *next;
    int used;
    int capacity;
    PAPI_address_map_t maps[];
};

struct snapshot {
    struct snapshot *next;
    PAPI_shlib_info_t info;
};

static struct snapshot_block *block_for(struct snapshots *snapshots, const PAPI_address_map_t *maps,
                                        int count)
{
    struct snapshot_block *block;
    for (block = snapshots->blocks; block; block = block->next) {
        size_t common = (size_t)(count < block->used ? count : block->used);
        if (count <= block->capacity && memcmp(block->maps, maps, common * sizeof *maps) == 0)
            return block;
    }
    block = malloc(sizeof *block + 2 * (size_t)count * sizeof *maps);
    if (block) {
        *block = (struct snapshot_block){.next = snapshots->blocks, .capacity = 2 * count};
        snapshots->blocks = block;
    }
    return block;
}

static struct snapshot *list_for(struct snapshots *snapshots, PAPI_address_map_t *maps, int count)
{
    struct snapshot *list;
    for (list = snapshots->lists; list; list = list->next)
        if (list->info.map == maps && list->info.count == count)
            return list;
    list = malloc(sizeof *list);
    if (list) {
        *list = (struct snapshot){snapshots->lists, {maps, count}};
        snapshots->lists = list;
    }
    return list;
}

const PAPI_shlib_info_t *snapshots_keep(struct snapshots *snapshots, const PAPI_address_map_t *maps,
                                        int count)
{
    struct snapshot_block *block = block_for(snapshots, maps, count);
    struct snapshot *list = block ? list_for(snapshots, block->maps, count) : NULL;
    if (!list) {
        error_out_of_memory();
        return NULL;
    }
    for (; block->used < count; block->used++)
        block->maps[block->used] = maps[block->used];
    return &list->info;
}

void snapshots_clear(struct snapshots *snapshots)
{
    while (snapshots->blocks) {
        struct snapshot_block *block = snapshots->blocks;
        snapshots->blocks = block->next;
        free(block);
    }
    while (snapshots->lists) {
        struct snapshot *list = snapshots->lists;
        snapshots->lists = list->next;
        free(list);
    }
}
