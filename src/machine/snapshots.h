/* Every list of libraries that has been handed out. None may change or be freed, since a thread may
 * still be reading it, so lists share storage wherever they can. The caller does the locking. */
#ifndef MACHINE_SNAPSHOTS_H
#define MACHINE_SNAPSHOTS_H

#include <papi.h>

/* All zeros when empty. */
struct snapshots {
    struct snapshot_block *blocks;
    struct snapshot *lists;
};

/* A lasting list equal to `maps`, byte for byte. NULL, with the error recorded, on failure. */
const PAPI_shlib_info_t *snapshots_keep(struct snapshots *snapshots, const PAPI_address_map_t *maps,
                                        int count);

void snapshots_clear(struct snapshots *snapshots);

#endif
