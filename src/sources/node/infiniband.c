/* The tables of infiniband: the counters of RDMA adapters and their ports. In each table the first
 * row that matches a file holds. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "sources/node/node.h"

#define COUNTER(pattern, in, text, ...)                                                            \
    {                                                                                              \
        .name = "@:*", .description = text " on @", .unit = (in), .file = (pattern), __VA_ARGS__   \
    }
#define STOPS_AT(bits) .ceiling = ((1LL << (bits)) - 1)

/* A port's standard counters stop at the top of their width. */
static const struct gauge_kind port_kinds[] = {
    COUNTER("port_xmit_data*", "4-byte words", "Data sent", STOPS_AT(32)),
    COUNTER("port_rcv_data*", "4-byte words", "Data received", STOPS_AT(32)),
    COUNTER("*_packets*", "packets", "The counter *", STOPS_AT(32)),
    COUNTER("port_xmit_wait", "ticks", "Time with data to send but no credit", STOPS_AT(32)),
    COUNTER("link_*", "events", "The counter *", STOPS_AT(8)),
    COUNTER("*_constraint_errors", "packets", "The counter *", STOPS_AT(8)),
    COUNTER("local_link_integrity_errors", "events", "The counter *", STOPS_AT(4)),
    COUNTER("excessive_buffer_overrun_errors", "events", "The counter *", STOPS_AT(4)),
    COUNTER("*", "events", "The counter *", STOPS_AT(16)),
    {0},
};

/* Those that have 64 bits on a port with extended counters. */
static const struct gauge_kind wide_kinds[] = {
    COUNTER("port_xmit_data*", "4-byte words", "Data sent", ),
    COUNTER("port_rcv_data*", "4-byte words", "Data received", ),
    COUNTER("*_packets*", "packets", "The counter *", ),
    {0},
};

/* The files of counters_ext, under the names of the narrow ones that they widen. */
static const struct gauge_kind widened_kinds[] = {
    {"@:port_xmit_data", "Data sent on @", "4-byte words", .file = "port_xmit_data_64"},
    {"@:port_rcv_data", "Data received on @", "4-byte words", .file = "port_rcv_data_64"},
    {"@:port_xmit_packets", "Sent on @", "packets", .file = "port_xmit_packets_64"},
    {"@:port_rcv_packets", "Received on @", "packets", .file = "port_rcv_packets_64"},
    {0},
};

enum { NS_PER_PACKET = 4, NS_PER_ERROR = 1000 };

#define OF_DRIVER(pattern, in, ...) COUNTER(pattern, in, "The driver's counter *", __VA_ARGS__)
#define WRAPS(pattern, ns)          OF_DRIVER(pattern, "events", .modulus = 1LL << 32, .ns_per_count = (ns))

static const struct gauge_kind driver_kinds[] = {
    /* mlx5's queue counters have 32 bits. Those of congestion have 64. */
    WRAPS("rx_*_requests", NS_PER_PACKET),
    WRAPS("rx_dct_connect", NS_PER_PACKET),
    WRAPS("out_of_buffer", NS_PER_PACKET),
    WRAPS("out_of_sequence", NS_PER_PACKET),
    WRAPS("duplicate_request", NS_PER_ERROR),
    WRAPS("rnr_nak_retry_err", NS_PER_ERROR),
    WRAPS("packet_seq_err", NS_PER_ERROR),
    WRAPS("implied_nak_seq_err", NS_PER_ERROR),
    WRAPS("local_ack_timeout_err", NS_PER_ERROR),
    WRAPS("req_*", NS_PER_ERROR),
    WRAPS("resp_*", NS_PER_ERROR),
    WRAPS("roce_adp_retrans*", NS_PER_ERROR),
    WRAPS("roce_slow_restart*", NS_PER_ERROR),
    /* So have all of mlx4's. */
    WRAPS("[rs]q_num_*", NS_PER_ERROR),
    WRAPS("num_cqovf", NS_PER_ERROR),
    OF_DRIVER("*_bytes", "bytes", ),
    OF_DRIVER("*Octets", "bytes", ),
    OF_DRIVER("*[_a-z46][Pp]kts", "packets", ),
    OF_DRIVER("*_packets", "packets", ),
    /* bnxt_re shows what it has allocated, and a register. */
    OF_DRIVER("active_*", "objects", .is_level = true),
    OF_DRIVER("watermark_*", "objects", .is_level = true),
    OF_DRIVER("db_fifo_register", "", .is_level = true),
    COUNTER("lifespan", "ms", "How long the driver's counters are cached", .is_level = true,
            .is_alias = true),
    OF_DRIVER("*", "events", ),
    {0},
};

static bool is_stuck(const char *folder, const char *file)
{
    char path[2 * PAPI_HUGE_STR_LEN];
    long long value;
    snprintf(path, sizeof path, "%s/%s", folder, file);
    return file_read_number(path, &value) && value == UINT32_MAX;
}

/* Only a port with extended counters tells unicast from multicast. */
static void offer_standard(struct subsystem *subsystem, struct place place)
{
    char path[2 * PAPI_HUGE_STR_LEN];
    snprintf(path, sizeof path, "%s/unicast_xmit_packets", place.folder);
    place.kinds = wide_kinds;
    if (file_identity(path))
        subsystem_offer(subsystem, place);
    place.kinds = port_kinds;
    subsystem_offer(subsystem, place);
}

/* A name means the first file that is offered for it. Mellanox's own drivers have kept the wide
 * counters apart, in counters_ext, while the narrow ones fill in seconds. PAPI names the standard
 * counters with _ext too. */
static void offer_port(struct subsystem *subsystem, const char *path, const char *port,
                       const void *device)
{
    char label[PAPI_HUGE_STR_LEN], extended[PAPI_HUGE_STR_LEN];
    char standard[PAPI_HUGE_STR_LEN], wide[PAPI_HUGE_STR_LEN], drivers[PAPI_HUGE_STR_LEN];
    snprintf(label, sizeof label, "%s_%s", (const char *)device, port);
    snprintf(extended, sizeof extended, "%s_%s_ext", (const char *)device, port);
    snprintf(standard, sizeof standard, "%s/counters", path);
    snprintf(wide, sizeof wide, "%s/counters_ext", path);
    snprintf(drivers, sizeof drivers, "%s/hw_counters", path);
    for (const struct gauge_kind *kind = widened_kinds; kind->name; kind++)
        if (is_stuck(standard, kind->name + strlen("@:")))
            subsystem_offer_kind(subsystem, &(struct place){label, .folder = wide}, kind);
    offer_standard(subsystem, (struct place){label, .folder = standard});
    subsystem_offer(subsystem, (struct place){extended, wide, .kinds = wide_kinds});
    subsystem_offer(subsystem, (struct place){extended, wide, .kinds = driver_kinds});
    subsystem_offer(subsystem, (struct place){extended, drivers, .kinds = driver_kinds});
    subsystem_offer(subsystem,
                    (struct place){extended, wide, .kinds = widened_kinds, .is_alias = true});
    offer_standard(subsystem, (struct place){extended, standard, .is_alias = true});
}

/* Some drivers count for the whole adapter. */
static void offer_adapter(struct subsystem *subsystem, const char *path, const char *name,
                          const void *unused)
{
    (void)unused;
    char folder[PAPI_HUGE_STR_LEN], label[PAPI_HUGE_STR_LEN];
    snprintf(folder, sizeof folder, "%s/ports", path);
    subsystem_walk(subsystem, folder, "*", offer_port, name);
    snprintf(folder, sizeof folder, "%s/hw_counters", path);
    snprintf(label, sizeof label, "%s_ext", name);
    subsystem_offer(subsystem, (struct place){label, folder, .kinds = driver_kinds});
}

static void discover_adapters(struct subsystem *subsystem)
{
    subsystem_walk(subsystem, "/sys/class/infiniband", "*", offer_adapter, NULL);
}

struct subsystem infiniband_subsystem = {
    SUBSYSTEM_FAMILY,
    "infiniband:::",
    SCOPE_NODE,
    port_kinds,
    discover_adapters,
    .absence =
        "/sys/class/infiniband has no port with counters: there is no adapter, or no driver"};
