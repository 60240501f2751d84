/* The tables of net and lustre: what the node sends and receives. */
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

/* A line is "NAME COUNT samples [UNIT] MIN MAX SUM", and is left out until it has a sample. */
static const struct gauge_kind lustre_kinds[] = {
    {"@_llread", "Read by this node from @", "bytes", "stats", "read_bytes ", 5,
     .is_zero_if_absent = true},
    {"@_llwrite", "Written by this node to @", "bytes", "stats", "write_bytes ", 5,
     .is_zero_if_absent = true},
    {"@_wrong_readahead", "Read ahead from @, and never used", "pages", "read_ahead_stats",
     "read but discarded \nread_but_discarded ", 0, .is_zero_if_absent = true},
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

struct subsystem lustre_subsystem = {
    SUBSYSTEM_FAMILY, "lustre:::",     SCOPE_NODE,
    lustre_kinds,     discover_mounts, .absence = "no Lustre file system is mounted"};
