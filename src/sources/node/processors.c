/* The tables of stealtime and coretemp: how the node's processors fare. */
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

#define SENSOR(pattern, in, text, ...)                                                             \
    {                                                                                              \
        .name = "@:*", .description = (text), .unit = (in), .file = (pattern), .is_level = true,   \
        __VA_ARGS__                                                                                \
    }

/* Older kernels pass on ACPI's mark for an unknown power, as if it were milliwatts. */
static const struct gauge_kind sensor_kinds[] = {
    SENSOR("temp*_input", "millidegrees C", "Temperature", .may_fault = true),
    SENSOR("in[0-9]*_input", "mV", "Voltage", .may_fault = true),
    SENSOR("curr*_input", "mA", "Current", ),
    SENSOR("fan*_input", "RPM", "Fan speed", .may_fault = true),
    SENSOR("power*_input", "uW", "Power", ),
    SENSOR("power*_average", "uW", "Power, averaged by the sensor", .unknown = UINT32_MAX * 1000LL),
    SENSOR("freq*_input", "Hz", "Clock rate", ),
    SENSOR("humidity*_input", "0.001%", "Relative humidity", .may_fault = true),
    {"@:*", "Energy used", "uJ", .file = "energy*_input"},
    {0},
};

static void offer_sensors(struct subsystem *subsystem, const char *chip, const char *folder)
{
    char path[PATH_MAX], name[WORD_SIZE];
    snprintf(path, sizeof path, "%s/name", chip);
    if (!file_read(path, name, sizeof name)) {
        snprintf(path, sizeof path, "%s/device/name", chip);
        file_read(path, name, sizeof name);
    }
    subsystem_offer(subsystem, (struct place){basename(chip), folder, chip, .chip = name});
}

/* A driver of the older sort, such as ACPI's power meter, puts its files in the chip's parent. */
static void offer_chip(struct subsystem *subsystem, const char *path, const char *entry,
                       const void *unused)
{
    (void)entry, (void)unused;
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s/device", path);
    offer_sensors(subsystem, path, path);
    offer_sensors(subsystem, path, parent);
}

static void discover_chips(struct subsystem *subsystem)
{
    subsystem_walk(subsystem, "/sys/class/hwmon", "hwmon*", offer_chip, NULL);
}

struct subsystem stealtime_subsystem = {
    SUBSYSTEM_FAMILY,    "stealtime:::",
    SCOPE_NODE,          NULL,
    discover_processors, .absence = "/proc/stat lists no processor"};

struct subsystem coretemp_subsystem = {
    SUBSYSTEM_FAMILY,
    "coretemp:::",
    SCOPE_NODE,
    sensor_kinds,
    discover_chips,
    .absence = "/sys/class/hwmon has no sensor: a virtual machine seldom does, and elsewhere the "
               "kernel needs a module such as coretemp or k10temp"};
