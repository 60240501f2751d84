/* The tables of net, infiniband and lustre: what the node sends and receives. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/settings.h"
#include "sources/node/node.h"

#define NET(field, at, in, text, ...)                                                              \
    {                                                                                              \
        .name = "@:" field, .description = text " on @", .unit = (in), .file = "dev",              \
        .keys = "@:", .column = (at), __VA_ARGS__                                                  \
    }

static const struct gauge_kind net_kinds[] = {
    NET("rx:bytes", 0, "bytes", "Received", ),
    NET("rx:packets", 1, "packets", "Received", ),
    NET("rx:errors", 2, "packets", "Received damaged", ),
    NET("rx:dropped", 3, "packets", "Received and dropped, or missed,", ),
    NET("rx:fifo", 4, "errors", "Overruns of the receive queue", ),
    NET("rx:frame", 5, "errors", "Faults of length, checksum or framing", ),
    NET("rx:compressed", 6, "packets", "Received compressed", ),
    NET("rx:multicast", 7, "packets", "Received by multicast", ),
    NET("tx:bytes", 8, "bytes", "Sent", ),
    NET("tx:packets", 9, "packets", "Sent", ),
    NET("tx:errors", 10, "errors", "Failures to send", ),
    NET("tx:dropped", 11, "packets", "Dropped before being sent", ),
    NET("tx:fifo", 12, "errors", "Underruns of the send queue", ),
    NET("tx:colls", 13, "collisions", "Collisions", ),
    NET("tx:carrier", 14, "errors", "Losses of the carrier", ),
    NET("tx:compressed", 15, "packets", "Sent compressed", ),
    NET("rx:byte", 0, "bytes", "Received", .is_alias = true),
    NET("rx:packet", 1, "packets", "Received", .is_alias = true),
    NET("tx:byte", 8, "bytes", "Sent", .is_alias = true),
    NET("tx:packet", 9, "packets", "Sent", .is_alias = true),
    {0},
};

/* /proc/net is the main thread's, and goes with it. */
static const char *net_folder(void)
{
    return settings_text(SETTING_SYSROOT) ? "/proc/net" : "/proc/thread-self/net";
}

static bool offer_interface(char *line, void *subsystem)
{
    char device[PAPI_2MAX_STR_LEN], *name = line + strspn(line, " "), *colon = strchr(line, ':');
    if (colon) {
        *colon = '\0';
        snprintf(device, sizeof device, "/sys/class/net/%s", name);
        subsystem_offer(subsystem, (struct place){name, net_folder(), .device = device});
    }
    return true;
}

static void discover_interfaces(struct subsystem *subsystem)
{
    char line[PAPI_HUGE_STR_LEN], path[PAPI_MIN_STR_LEN];
    snprintf(path, sizeof path, "%s/dev", net_folder());
    if (!file_each_line(path, line, sizeof line, offer_interface, subsystem))
        subsystem_note_trouble(subsystem, path);
}

/* A port's standard counters stop at the top of their width. The first row that matches holds. */
#define PORT(pattern, bits, in, text)                                                              \
    {                                                                                              \
        .name = "@:*", .description = text " on the port @", .unit = (in), .file = (pattern),      \
        .ceiling = (1LL << (bits)) - 1                                                             \
    }

static const struct gauge_kind port_kinds[] = {
    PORT("port_xmit_data*", 32, "4-byte words", "Data sent"),
    PORT("port_rcv_data*", 32, "4-byte words", "Data received"),
    PORT("*_packets*", 32, "packets", "The counter *"),
    PORT("port_xmit_wait", 32, "ticks", "Time with data to send but no credit"),
    PORT("link_*", 8, "events", "The counter *"),
    PORT("*_constraint_errors", 8, "packets", "The counter *"),
    PORT("local_link_integrity_errors", 4, "events", "The counter *"),
    PORT("excessive_buffer_overrun_errors", 4, "events", "The counter *"),
    PORT("*", 16, "events", "The counter *"),
    {0},
};

static const struct gauge_kind driver_kinds[] = {
    PORT("*_bytes", 0, "bytes", "The driver's counter *"),
    {"@:*", "How long the driver's counters are cached on the port @", "ms", "lifespan",
     .is_level = true, .is_alias = true},
    PORT("*", 0, "events", "The driver's counter *"),
    {0},
};

/* PAPI names the standard counters with _ext too, where the driver has its own. */
static void offer_port(struct subsystem *subsystem, const char *path, const char *port,
                       const void *device)
{
    char label[PAPI_HUGE_STR_LEN], folder[PAPI_HUGE_STR_LEN];
    snprintf(folder, sizeof folder, "%s/counters", path);
    snprintf(label, sizeof label, "%s_%s", (const char *)device, port);
    subsystem_offer(subsystem, (struct place){label, .folder = folder});
    snprintf(label, sizeof label, "%s_%s_ext", (const char *)device, port);
    subsystem_offer(subsystem, (struct place){label, folder, .is_alias = true});
    snprintf(folder, sizeof folder, "%s/hw_counters", path);
    subsystem_offer(subsystem, (struct place){label, folder, .kinds = driver_kinds});
}

static void offer_adapter(struct subsystem *subsystem, const char *path, const char *name,
                          const void *unused)
{
    (void)unused;
    char ports[PAPI_HUGE_STR_LEN];
    snprintf(ports, sizeof ports, "%s/ports", path);
    subsystem_walk(subsystem, ports, "*", offer_port, name);
}

static void discover_adapters(struct subsystem *subsystem)
{
    subsystem_walk(subsystem, "/sys/class/infiniband", "*", offer_adapter, NULL);
}

/* A line is "NAME COUNT samples [UNIT] MIN MAX SUM", and is left out until it has a sample. */
static const struct gauge_kind lustre_kinds[] = {
    {"@_llread", "Read by this node from @", "bytes", "stats", "read_bytes ", 5,
     .is_zero_if_absent = true},
    {"@_llwrite", "Written by this node to @", "bytes", "stats", "write_bytes ", 5,
     .is_zero_if_absent = true},
    {"@_wrong_readahead", "Read ahead from @, and never used", "pages", "read_ahead_stats",
     "read but discarded |read_but_discarded ", 0, .is_zero_if_absent = true},
    {0},
};

static void offer_mount(struct subsystem *subsystem, const char *path, const char *name,
                        const void *unused)
{
    (void)unused;
    subsystem_offer(subsystem, (struct place){name, path, .device = ""});
}

static void discover_mounts(struct subsystem *subsystem)
{
    subsystem_walk(subsystem, "/proc/fs/lustre/llite", "*", offer_mount, NULL);
    /* Only root may look in debugfs, which must not be taken for the cause where there is no
     * Lustre. */
    if (file_identity("/sys/fs/lustre"))
        subsystem_walk(subsystem, "/sys/kernel/debug/lustre/llite", "*", offer_mount, NULL);
}

struct subsystem net_subsystem = {
    SUBSYSTEM_FAMILY,    "net:::",
    SCOPE_NODE,          net_kinds,
    discover_interfaces, .absence = "/proc/net/dev lists no network interface"};

struct subsystem infiniband_subsystem = {
    SUBSYSTEM_FAMILY,
    "infiniband:::",
    SCOPE_NODE,
    port_kinds,
    discover_adapters,
    .absence =
        "/sys/class/infiniband has no port with counters: there is no adapter, or no driver"};

struct subsystem lustre_subsystem = {
    SUBSYSTEM_FAMILY, "lustre:::",     SCOPE_NODE,
    lustre_kinds,     discover_mounts, .absence = "no Lustre file system is mounted"};
