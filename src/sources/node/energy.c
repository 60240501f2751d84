/* The tables of powercap and rapl: two sets of names for the kernel's RAPL zones. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "machine/cpuinfo.h"
#include "sources/node/node.h"

/* No zone draws a kilowatt for long. */
enum { NS_PER_MICROJOULE = 1, WORD_SIZE = 64 };

#define ZONES "/sys/class/powercap"
#define RANGE "max_energy_range_uj"
#define LEVEL(field, source, in, text)                                                             \
    {                                                                                              \
        .name = (field), .description = (text), .unit = (in), .file = (source), .is_level = true   \
    }

static const struct gauge_kind zone_kinds[] = {
    {"ENERGY_UJ:@", "Energy used", "uJ", "energy_uj", .range_file = RANGE,
     .ns_per_count = NS_PER_MICROJOULE},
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

/* What decides how zones are to be understood. */
struct driver {
    const char *pattern; /* of their directories */
    bool is_amds;        /* it reads registers of one core, and has one counter for all dies */
};

/* Where the processor's registers are also mapped in memory, a second driver repeats some zones. */
static struct driver find_driver(void)
{
    struct survey survey = {0};
    struct cpuinfo cpuinfo;
    cpuinfo_read(&survey, &cpuinfo);
    bool is_only_mapped =
        !file_identity(ZONES "/intel-rapl:0") && file_identity(ZONES "/intel-rapl-mmio:0");
    return (struct driver){is_only_mapped ? "intel-rapl-mmio:*" : "intel-rapl:*",
                           strcmp(cpuinfo.id.vendor, "AuthenticAMD") == 0 ||
                               strcmp(cpuinfo.id.vendor, "HygonGenuine") == 0};
}

static bool is_one_core(const struct driver *driver, const char *name)
{
    return driver->is_amds && strcmp(name, "core") == 0;
}

/* The directory is DRIVER:ZONE or DRIVER:ZONE:SUBZONE, in hexadecimal. */
static void offer_zone(struct subsystem *subsystem, const char *path, const char *entry,
                       const void *driver)
{
    char label[WORD_SIZE], name[WORD_SIZE], *subzone;
    int length =
        snprintf(label, sizeof label, "ZONE%ld", strtol(strchr(entry, ':') + 1, &subzone, 16));
    if (*subzone)
        snprintf(label + length, sizeof label - (size_t)length, "_SUBZONE%ld",
                 strtol(subzone + 1, NULL, 16));
    read_name(path, name);
    const char *chip = is_one_core(driver, name) ? "one core of the package" : name;
    subsystem_offer(subsystem, (struct place){label, path, .chip = chip});
}

static void discover_zones(struct subsystem *subsystem)
{
    struct driver driver = find_driver();
    subsystem_walk(subsystem, ZONES, driver.pattern, offer_zone, &driver);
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
                    .scale = THOUSANDFOLD, .range_file = RANGE, .ns_per_count = NS_PER_MICROJOULE  \
            }                                                                                      \
        }                                                                                          \
    }
    DOMAIN("package", "PACKAGE", "the whole package"),
    DOMAIN("core", "PP0", "the package's cores"),
    DOMAIN("uncore", "PP1", "the package's graphics"),
    DOMAIN("dram", "DRAM", "the package's memory"),
    DOMAIN("psys", "PSYS", "the whole platform"),
};

/* A top zone is named package-N, package-N-die-M, psys or psys-N, and its number need not be N.
 * Some kernels make a zone for each of AMD's dies, and every one shows the whole package. */
static void offer_domain(struct subsystem *subsystem, const char *path, const char *entry,
                         const void *context)
{
    const struct driver *driver = context;
    char top[PAPI_HUGE_STR_LEN], package[WORD_SIZE], name[WORD_SIZE], label[2 * WORD_SIZE],
        *die = "";
    const char *zone = strchr(entry, ':') + 1;
    snprintf(top, sizeof top, ZONES "/%.*s", (int)(strchrnul(zone, ':') - entry), entry);
    read_name(top, package);
    read_name(path, name);
    long number = strchr(package, '-') ? strtol(strchr(package, '-') + 1, &die, 10) : 0;
    if (driver->is_amds)
        die = "";
    snprintf(label, sizeof label, "PACKAGE%ld%s%s", number, *die ? "_DIE" : "",
             die + strcspn(die, "0123456789"));
    const char *flaw = is_one_core(driver, name) ? "on AMD's processors the kernel reads one "
                                                   "core's energy, not that of the package's cores"
                                                 : NULL;
    name[strcspn(name, "-")] = '\0';
    for (size_t i = 0; i < COUNT_OF(domains); i++)
        if (strcmp(name, domains[i].zone) == 0)
            subsystem_offer(subsystem,
                            (struct place){label, path, .kinds = domains[i].kinds, .flaw = flaw});
}

static void discover_domains(struct subsystem *subsystem)
{
    struct driver driver = find_driver();
    subsystem_walk(subsystem, ZONES, driver.pattern, offer_domain, &driver);
}

#define NO_ZONES                                                                                   \
    ZONES " has no RAPL zone: a virtual machine seldom does, and elsewhere the kernel needs its "  \
          "module intel_rapl_msr"

struct subsystem powercap_subsystem = {SUBSYSTEM_FAMILY, "powercap:::",  SCOPE_NODE,
                                       zone_kinds,       discover_zones, .absence = NO_ZONES};

struct subsystem rapl_subsystem = {SUBSYSTEM_FAMILY, "rapl:::",          SCOPE_NODE, NULL,
                                   discover_domains, .absence = NO_ZONES};
