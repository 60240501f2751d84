/* The tables of stealtime, powercap, rapl and coretemp: how the node's processors fare. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "sources/node/node.h"

enum { STEAL_COLUMN = 7, WORD_SIZE = 64 };

/* The events count processors from 1, and the file from 0. */
static bool offer_processor(char *line, void *subsystem)
{
    static const struct gauge_kind kinds[] = {
        {"@", "Time that the hypervisor gave to others, while there was work to run", "us", "stat",
         "*", STEAL_COLUMN, .scale = TICKS_TO_US},
        {0},
    };
    char label[WORD_SIZE] = "TOTAL", key[WORD_SIZE];
    if (strncmp(line, "cpu", 3) != 0)
        return false;
    if (line[3] != ' ')
        snprintf(label, sizeof label, "CPU%ld", strtol(line + 3, NULL, 10) + 1);
    snprintf(key, sizeof key, "%.*s ", (int)strcspn(line, " "), line);
    subsystem_offer(subsystem, (struct place){label, "/proc", "", kinds, .key = key});
    return true;
}

static void discover_processors(struct subsystem *subsystem)
{
    char line[PAPI_HUGE_STR_LEN];
    if (!file_each_line("/proc/stat", line, sizeof line, offer_processor, subsystem))
        subsystem_note_trouble(subsystem, "/proc/stat");
}

#define ZONES "/sys/class/powercap"
#define RANGE "max_energy_range_uj"
#define LEVEL(field, source, in, text)                                                             \
    {                                                                                              \
        .name = (field), .description = (text), .unit = (in), .file = (source), .is_level = true   \
    }

static const struct gauge_kind zone_kinds[] = {
    {"ENERGY_UJ:@", "Energy used", "uJ", "energy_uj", .range_file = RANGE},
    LEVEL("MAX_ENERGY_RANGE_UJ:@", RANGE, "uJ", "Where the kernel's energy counter wraps"),
    LEVEL("MAX_POWER_A_UW:@", "constraint_0_max_power_uw", "uW", "The first limit's ceiling"),
    LEVEL("POWER_LIMIT_A_UW:@", "constraint_0_power_limit_uw", "uW", "The first power limit"),
    LEVEL("TIME_WINDOW_A_US:@", "constraint_0_time_window_us", "us", "The first limit's window"),
    LEVEL("MAX_POWER_B_UW:@", "constraint_1_max_power_uw", "uW", "The second limit's ceiling"),
    LEVEL("POWER_LIMIT_B_UW:@", "constraint_1_power_limit_uw", "uW", "The second power limit"),
    LEVEL("TIME_WINDOW_B:@", "constraint_1_time_window_us", "us", "The second limit's window"),
    LEVEL("ENABLED:@", "enabled", "1 or 0", "Whether the limits are in force"),
    {0},
};

static void read_name(const char *folder, char name[WORD_SIZE])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/name", folder);
    file_read(path, name, WORD_SIZE);
}

/* The directory is intel-rapl:ZONE or intel-rapl:ZONE:SUBZONE, on AMD's processors too. */
static void offer_zone(struct subsystem *subsystem, const char *path, const char *entry,
                       const void *unused)
{
    (void)unused;
    char label[WORD_SIZE], name[WORD_SIZE], *subzone;
    long zone = strtol(strchr(entry, ':') + 1, &subzone, 10);
    snprintf(label, sizeof label, "ZONE%ld%s%s", zone, *subzone ? "_SUBZONE" : "",
             *subzone ? subzone + 1 : "");
    read_name(path, name);
    subsystem_offer(subsystem, (struct place){label, path, .chip = name});
}

static void discover_zones(struct subsystem *subsystem)
{
    subsystem_walk(subsystem, ZONES, "intel-rapl:*", offer_zone, NULL);
}

static const struct {
    const char *zone;
    struct gauge_kind kinds[2];
} domains[] = {
#define DOMAIN(zone, event, text)                                                                  \
    {                                                                                              \
        zone,                                                                                      \
        {                                                                                          \
            {                                                                                      \
                event "_ENERGY:@", "Energy used by " text, "nJ", "energy_uj",                      \
                    .scale = THOUSANDFOLD, .range_file = RANGE                                     \
            }                                                                                      \
        }                                                                                          \
    }
    DOMAIN("package", "PACKAGE", "the whole package"),
    DOMAIN("core", "PP0", "the package's cores"),
    DOMAIN("uncore", "PP1", "the package's graphics"),
    DOMAIN("dram", "DRAM", "the package's memory"),
    DOMAIN("psys", "PSYS", "the whole platform"),
};

/* A top zone is named package-N, package-N-die-M or psys, and its number need not be N. */
static void offer_domain(struct subsystem *subsystem, const char *path, const char *entry,
                         const void *unused)
{
    (void)unused;
    char top[2 * WORD_SIZE], package[WORD_SIZE], name[WORD_SIZE], label[2 * WORD_SIZE], *rest = "";
    snprintf(top, sizeof top, ZONES "/intel-rapl:%ld", strtol(strchr(entry, ':') + 1, NULL, 10));
    read_name(top, package);
    read_name(path, name);
    long number = strchr(package, '-') ? strtol(strchr(package, '-') + 1, &rest, 10) : 0;
    snprintf(label, sizeof label, "PACKAGE%ld%s%s", number, *rest ? "_DIE" : "",
             *rest ? rest + strcspn(rest, "0123456789") : "");
    name[strcspn(name, "-")] = '\0';
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        if (strcmp(name, domains[i].zone) == 0)
            subsystem_offer(subsystem, (struct place){label, path, .kinds = domains[i].kinds});
}

static void discover_domains(struct subsystem *subsystem)
{
    subsystem_walk(subsystem, ZONES, "intel-rapl:*", offer_domain, NULL);
}

static const struct gauge_kind sensor_kinds[] = {
    LEVEL("@:*", "temp*_input", "millidegrees C", "Temperature"),
    LEVEL("@:*", "in[0-9]*_input", "mV", "Voltage"),
    LEVEL("@:*", "curr*_input", "mA", "Current"),
    LEVEL("@:*", "fan*_input", "RPM", "Fan speed"),
    LEVEL("@:*", "power*_input", "uW", "Power"),
    LEVEL("@:*", "power*_average", "uW", "Power, averaged by the sensor"),
    {"@:*", "Energy used", "uJ", .file = "energy*_input"},
    {0},
};

static void offer_chip(struct subsystem *subsystem, const char *path, const char *entry,
                       const void *unused)
{
    (void)unused;
    char name[WORD_SIZE];
    read_name(path, name);
    subsystem_offer(subsystem, (struct place){entry, path, .chip = name});
}

static void discover_chips(struct subsystem *subsystem)
{
    subsystem_walk(subsystem, "/sys/class/hwmon", "hwmon*", offer_chip, NULL);
}

#define NO_ZONES                                                                                   \
    ZONES " has no RAPL zone: a virtual machine seldom does, and elsewhere the kernel needs its "  \
          "module intel_rapl_msr"

struct subsystem stealtime_subsystem = {
    SUBSYSTEM_FAMILY,    "stealtime:::",
    SCOPE_NODE,          NULL,
    discover_processors, .absence = "/proc/stat lists no processor"};

struct subsystem powercap_subsystem = {SUBSYSTEM_FAMILY, "powercap:::",  SCOPE_NODE,
                                       zone_kinds,       discover_zones, .absence = NO_ZONES};

struct subsystem rapl_subsystem = {SUBSYSTEM_FAMILY, "rapl:::",          SCOPE_NODE, NULL,
                                   discover_domains, .absence = NO_ZONES};

struct subsystem coretemp_subsystem = {
    SUBSYSTEM_FAMILY,
    "coretemp:::",
    SCOPE_NODE,
    sensor_kinds,
    discover_chips,
    .absence = "/sys/class/hwmon has no sensor: a virtual machine seldom does, and elsewhere the "
               "kernel needs a module such as coretemp or k10temp"};
