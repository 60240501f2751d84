/* How the online processors are grouped into cores, sockets and NUMA nodes. */
#ifndef MACHINE_TOPOLOGY_H
#define MACHINE_TOPOLOGY_H

#include <papi.h>

#include "machine/survey.h"

/* Fills totalcpus, threads, cores, sockets, nnodes and ncpu, which must be 0 on entry. */
void topology_read(struct survey *survey, PAPI_hw_info_t *info);

/* Numbers may have gaps. */
bool topology_is_online(int cpu);

/* NUMA nodes are numbered from 0 in the kernel's order. A machine with none described has one. Each
 * of these returns a number, or a negative error. */
int topology_node_count(void);
int topology_node_megabytes(int node);
int topology_node_processors(int node);
int topology_node_of(int processor);

#endif
