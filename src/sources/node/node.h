/* The rest of the node: I/O, networks, energy, sensors and memory, from the kernel's files. */
#ifndef SOURCES_NODE_NODE_H
#define SOURCES_NODE_NODE_H

#include "sources/node/subsystem.h"

extern const struct source node_source, thread_io_source;

extern struct subsystem io_subsystem, net_subsystem, stealtime_subsystem, powercap_subsystem,
    rapl_subsystem, coretemp_subsystem, infiniband_subsystem, lustre_subsystem, mem_subsystem,
    appio_subsystem;

#endif
