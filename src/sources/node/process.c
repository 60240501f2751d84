/* The tables of appio, io and mem: what a thread or a process has read and written, and holds. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "sources/node/node.h"

#define IO(field, in, text, ...)                                                                   \
    {                                                                                              \
        .name = (field), .description = (text), .unit = (in), .file = "io", .keys = field ":",     \
        __VA_ARGS__                                                                                \
    }

static const struct gauge_kind io_kinds[] = {
    IO("rchar", "bytes", "Read by the process, from files, pipes and terminals",
       .includes = OWN_IO_READ_BYTES),
    IO("wchar", "bytes", "Written by the process, to files, pipes and terminals",
       .includes = OWN_IO_WRITTEN_BYTES),
    IO("syscr", "calls", "The process's system calls that read", .includes = OWN_IO_READS),
    IO("syscw", "calls", "The process's system calls that write", .includes = OWN_IO_WRITES),
    IO("read_bytes", "bytes", "Fetched from storage for the process", ),
    IO("write_bytes", "bytes", "Dirtied by the process, and so due to go to storage", ),
    IO("cancelled_write_bytes", "bytes", "Dirtied, but truncated or deleted before being stored", ),
    {0},
};

/* PAPI's other events of this name need the arguments or results of each call. */
static const struct gauge_kind appio_kinds[] = {
    {"READ_BYTES", "Read by the thread", "bytes", "io", "rchar:", .includes = OWN_IO_READ_BYTES},
    {"READ_CALLS", "The thread's system calls that read", "calls", "io",
     "syscr:", .includes = OWN_IO_READS},
    {"WRITE_BYTES", "Written by the thread", "bytes", "io",
     "wchar:", .includes = OWN_IO_WRITTEN_BYTES},
    {"WRITE_CALLS", "The thread's system calls that write", "calls", "io",
     "syscw:", .includes = OWN_IO_WRITES},
    {0},
};

#define LEVEL(field, source, lines, text, ...)                                                     \
    {                                                                                              \
        .name = (field), .description = (text), .unit = "KB", .file = (source), .keys = (lines),   \
        .is_level = true, __VA_ARGS__                                                              \
    }

static const struct gauge_kind mem_kinds[] = {
    LEVEL("peak", "status", "VmPeak:", "The process's largest address space so far", ),
    LEVEL("size", "status", "VmSize:", "The process's address space", ),
    LEVEL("resident", "status", "VmRSS:", "The process's memory in RAM", ),
    LEVEL("high_water_mark", "status", "VmHWM:", "The most that has been resident so far", ),
    LEVEL("shared", "status", "RssFile:\nRssShmem:", "Resident files and shared memory", ),
    LEVEL("text", "status", "VmExe:", "The executable's code", ),
    LEVEL("library", "status", "VmLib:", "The libraries' code", ),
    LEVEL("heap", "status", "VmData:", "Private data that is mapped, resident or not", ),
    LEVEL("locked", "status", "VmLck:", "Memory that is locked in RAM", ),
    LEVEL("stack", "status", "VmStk:", "The main thread's stack", ),
    {"pagesize", "The size of a page", "bytes", "statm", .is_level = true,
     .scale = PAGE_SIZE_ALONE},
    LEVEL("pte", "status", "VmPTE:", "The process's page tables", ),
    LEVEL("swap", "status", "VmSwap:", "Private memory that is swapped out", ),
    LEVEL("pss", "smaps_rollup",
          "Pss:", "Proportional set size: resident memory, each page divided among its users", ),
    LEVEL("huge_pages", "smaps_rollup",
          "AnonHugePages:\nShmemPmdMapped:\nFilePmdMapped:\nShared_Hugetlb:\nPrivate_Hugetlb:",
          "Memory that is mapped in huge pages, transparent or reserved", ),
    {0},
};

#define CGROUP(usage, peak)                                                                        \
    {                                                                                              \
        LEVEL("cgroup_usage", usage, NULL, "Charged to the caller's cgroup, file cache included",  \
              .scale = BYTES_TO_KB),                                                               \
            LEVEL("cgroup_peak", peak, NULL, "The most that has been charged to that cgroup",      \
                  .scale = BYTES_TO_KB),                                                           \
            {0},                                                                                   \
    }

static const struct gauge_kind cgroup_1[] =
    CGROUP("memory.usage_in_bytes", "memory.max_usage_in_bytes"),
                               cgroup_2[] = CGROUP("memory.current", "memory.peak");

static void discover_process(struct subsystem *subsystem)
{
    subsystem_offer(subsystem, (struct place){"", .folder = "/proc/self"});
}

static void discover_thread(struct subsystem *subsystem)
{
    subsystem_offer(subsystem, (struct place){"", .folder = "/proc/thread-self"});
}

static bool controls_memory(struct text controllers)
{
    while (controllers.length)
        if (text_is(text_split(&controllers, ','), "memory"))
            return true;
    return false;
}

/* Memory is charged to the nearest cgroup that has the controller. In a container the path may be
 * the host's, and the container's own cgroup is then at the top. */
static bool offer_cgroup(char *line, void *subsystem)
{
    char folder[PATH_MAX];
    struct text path = text_of(line);
    text_split(&path, ':');
    struct text controllers = text_split(&path, ':');
    if (controllers.length && !controls_memory(controllers))
        return true;
    const char *top = controllers.length ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup";
    snprintf(folder, sizeof folder, "%s%.*s", top, TEXT_ARGUMENT(path));
    struct place place = {"", folder, .kinds = controllers.length ? cgroup_1 : cgroup_2,
                          .is_shared = true};
    while (!strstr(folder, "/..") && !subsystem_offer(subsystem, place) &&
           strlen(folder) > strlen(top))
        *strrchr(folder, '/') = '\0';
    return true;
}

static void discover_memory(struct subsystem *subsystem)
{
    char line[PAPI_HUGE_STR_LEN];
    discover_process(subsystem);
    file_each_line("/proc/self/cgroup", line, sizeof line, offer_cgroup, subsystem);
}

struct subsystem io_subsystem = {
    SUBSYSTEM_FAMILY,
    "io:::",
    SCOPE_PROCESS,
    io_kinds,
    discover_process,
    .absence = "there is no /proc/self/io; the kernel needs CONFIG_TASK_IO_ACCOUNTING"};

struct subsystem appio_subsystem = {
    SUBSYSTEM_FAMILY,
    "appio:::",
    SCOPE_TARGET,
    appio_kinds,
    discover_thread,
    .absence = "there is no /proc/thread-self/io; the kernel needs CONFIG_TASK_IO_ACCOUNTING"};

struct subsystem mem_subsystem = {
    SUBSYSTEM_FAMILY, "mem:::",
    SCOPE_PROCESS,    mem_kinds,
    discover_memory,  .absence = "there is no /proc/self/status; /proc must be mounted"};
