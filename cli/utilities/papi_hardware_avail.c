/* Lists the kinds of device, and describes the processors and the GPUs. */
#include "common/banner.h"
#include "common/tool.h"

enum { MOST_THREADS = 65536 };

#define CACHE(label, level)                                                                        \
    {                                                                                              \
        label, PAPI_DEV_ATTR__CPU_UINT_##level##_CACHE_SIZE,                                       \
            PAPI_DEV_ATTR__CPU_UINT_##level##_CACHE_LINE_SIZE,                                     \
            PAPI_DEV_ATTR__CPU_UINT_##level##_CACHE_LINE_COUNT,                                    \
            PAPI_DEV_ATTR__CPU_UINT_##level##_CACHE_ASSOC                                          \
    }

static const struct cache {
    const char *label;
    PAPI_dev_attr_e size, line_size, lines, ways;
} caches[] = {CACHE("L1i Cache", L1I), CACHE("L1d Cache", L1D), CACHE("L2 Cache", L2U),
              CACHE("L3 Cache", L3U)};

struct kind {
    void *handle;
    int id;
    int vendor;
    int count;
    const char *name;
    const char *status;
};

static void read_kind(void *handle, PAPI_dev_type_attr_e attribute, void *value)
{
    tool_need(PAPI_get_dev_type_attr(handle, attribute, value), "describe a kind of device");
}

static struct kind describe_kind(void *handle)
{
    struct kind kind = {.handle = handle};
    read_kind(handle, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, &kind.id);
    read_kind(handle, PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID, &kind.vendor);
    read_kind(handle, PAPI_DEV_TYPE_ATTR__INT_COUNT, &kind.count);
    read_kind(handle, PAPI_DEV_TYPE_ATTR__CHAR_NAME, (void *)&kind.name);
    read_kind(handle, PAPI_DEV_TYPE_ATTR__CHAR_STATUS, (void *)&kind.status);
    return kind;
}

/* `index` is a device, a node or a thread, according to the attribute. */
static unsigned number(void *handle, unsigned index, PAPI_dev_attr_e attribute)
{
    unsigned value;
    tool_need(PAPI_get_dev_attr(handle, (int)index, attribute, &value), "describe the processor");
    return value;
}

static void label(const char *text)
{
    printf("%-38s: ", text);
}

static void print_number(const char *text, unsigned value)
{
    label(text);
    printf("%u\n", value);
}

static void print_identity(const struct kind *kind, unsigned device)
{
    const char *name;
    tool_need(
        PAPI_get_dev_attr(kind->handle, (int)device, PAPI_DEV_ATTR__CPU_CHAR_NAME, (void *)&name),
        "name the processor");
    unsigned family = number(kind->handle, device, PAPI_DEV_ATTR__CPU_UINT_FAMILY);
    unsigned model = number(kind->handle, device, PAPI_DEV_ATTR__CPU_UINT_MODEL);
    unsigned stepping = number(kind->handle, device, PAPI_DEV_ATTR__CPU_UINT_STEPPING);
    label("Vendor");
    printf("%s (%d,0x%x)\n", kind->name, kind->vendor, kind->vendor);
    print_number("Id", device);
    label("Name");
    puts(name);
    label("CPUID");
    printf("Family/Model/Stepping %u/%u/%u 0x%02x/0x%02x/0x%02x\n", family, model, stepping, family,
           model, stepping);
}

static void print_caches(void *handle, unsigned device)
{
    for (const struct cache *cache = caches; cache < caches + LENGTH(caches); cache++) {
        unsigned size = number(handle, device, cache->size);
        if (size == 0)
            continue;
        label(cache->label);
        printf("Size/LineSize/Lines/Assoc %uKB/%uB/%u/%u\n", size / 1024,
               number(handle, device, cache->line_size), number(handle, device, cache->lines),
               number(handle, device, cache->ways));
    }
}

static void print_node(void *handle, unsigned node)
{
    char text[PAPI_MIN_STR_LEN];
    snprintf(text, sizeof text, "Numa Node %u Memory", node);
    label(text);
    printf("%uMB\n", number(handle, node, PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE));
    snprintf(text, sizeof text, "Numa Node %u Threads", node);
    label(text);
    /* Processors that are offline leave gaps in the numbering, and belong to no node. */
    unsigned left = number(handle, node, PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA);
    for (int thread = 0; left > 0 && thread < MOST_THREADS; thread++) {
        unsigned home;
        if (PAPI_get_dev_attr(handle, thread, PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY, &home) ==
                PAPI_OK &&
            home == node) {
            printf("%d ", thread);
            left--;
        }
    }
    putchar('\n');
}

static void print_processor(const struct kind *kind, unsigned device)
{
    unsigned sockets = number(kind->handle, device, PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT);
    unsigned nodes = number(kind->handle, device, PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT);
    unsigned cores = number(kind->handle, device, PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT);
    const PAPI_hw_info_t *machine = PAPI_get_hardware_info();
    if (!machine)
        tool_fail_call("describe the machine");
    print_identity(kind, device);
    print_number("Sockets", sockets);
    print_number("Numa regions", nodes);
    print_number("Cores per socket", cores);
    print_number("Cores per NUMA region", (unsigned)machine->ncpu);
    print_number("SMT threads per core", (unsigned)machine->threads);
    print_caches(kind->handle, device);
    for (unsigned node = 0; node < nodes; node++)
        print_node(kind->handle, node);
    putchar('\n');
}

#define GPU(label, attribute, is_switch)                                                           \
    {                                                                                              \
        label, PAPI_DEV_ATTR__CUDA_UINT_##attribute, is_switch                                     \
    }

static const struct fact {
    const char *label;
    PAPI_dev_attr_e attribute;
    bool is_switch;
} gpu_facts[] = {
    GPU("Warp size", WARP_SIZE, false),
    GPU("Max threads per block", THR_PER_BLK, false),
    GPU("Max blocks per multiprocessor", BLK_PER_SM, false),
    GPU("Max shared memory per block", SHM_PER_BLK, false),
    GPU("Max shared memory per multiprocessor", SHM_PER_SM, false),
    GPU("Max block dim x", BLK_DIM_X, false),
    GPU("Max block dim y", BLK_DIM_Y, false),
    GPU("Max block dim z", BLK_DIM_Z, false),
    GPU("Max grid dim x", GRD_DIM_X, false),
    GPU("Max grid dim y", GRD_DIM_Y, false),
    GPU("Max grid dim z", GRD_DIM_Z, false),
    GPU("Multiprocessor count", SM_COUNT, false),
    GPU("Multiple kernels per context", MULTI_KERNEL, true),
    GPU("Can map host memory", MAP_HOST_MEM, true),
    GPU("Can overlap compute and data transfer", MEMCPY_OVERLAP, true),
    GPU("Has unified addressing", UNIFIED_ADDR, true),
    GPU("Has managed memory", MANAGED_MEM, true),
};

static bool ask(const struct kind *kind, int device, PAPI_dev_attr_e attribute, void *value)
{
    return PAPI_get_dev_attr(kind->handle, device, attribute, value) == PAPI_OK;
}

/* It leaves out what the driver does not tell. */
static void print_gpu(const struct kind *kind, int device)
{
    const char *name;
    unsigned long uid;
    unsigned value, minor;
    label("Vendor");
    puts(kind->name);
    print_number("Id", (unsigned)device);
    if (ask(kind, device, PAPI_DEV_ATTR__CUDA_ULONG_UID, &uid)) {
        label("UID");
        printf("%lu\n", uid);
    }
    label("Name");
    puts(ask(kind, device, PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME, (void *)&name)
             ? name
             : papillon_last_reason());
    for (const struct fact *fact = gpu_facts; fact < gpu_facts + LENGTH(gpu_facts); fact++) {
        if (!ask(kind, device, fact->attribute, &value))
            continue;
        label(fact->label);
        if (fact->is_switch)
            puts(value ? "yes" : "no");
        else
            printf("%u\n", value);
    }
    if (ask(kind, device, PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MAJOR, &value) &&
        ask(kind, device, PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MINOR, &minor)) {
        label("Compute capability");
        printf("%u.%u\n", value, minor);
    }
    putchar('\n');
}

static void print_heading(const char *title)
{
    putchar('\n');
    tool_rule('-', BANNER_WIDTH - printf("%s ", title));
}

static int run(char **operands)
{
    (void)operands;
    print_heading("Device Summary");
    puts("Vendor           DevCount ");
    struct kind processors = {0}, gpus = {0};
    for (void *handle; PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &handle) == PAPI_OK;) {
        struct kind kind = describe_kind(handle);
        printf("%-18s (%d)\n \\-> Status: %s\n\n", kind.name, kind.count, kind.status);
        if (kind.id == PAPI_DEV_TYPE_ID__CPU)
            processors = kind;
        if (kind.id == PAPI_DEV_TYPE_ID__CUDA)
            gpus = kind;
    }
    if (!processors.handle)
        tool_fail_call("find the processor");
    print_heading("Device Information");
    for (int device = 0; device < processors.count; device++)
        print_processor(&processors, (unsigned)device);
    for (int device = 0; device < gpus.count; device++)
        print_gpu(&gpus, device);
    tool_rule('-', BANNER_WIDTH);
    return EXIT_SUCCESS;
}

const struct tool tool = {
    .help = "Lists the kinds of device, and describes the processors, their caches and nodes, and "
            "the GPUs.\n",
    .run = run,
};
