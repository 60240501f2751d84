#include "papillon/commands/doctor/machine.h"

#include <errno.h>
#include <limits.h>

#include "common/banner.h"
#include "papillon/support/containers.h"
#include "papillon/support/intern.h"
#include "papillon/support/terminal.h"

/* NULL if it is unset or empty. */
static const char *sysroot(void)
{
    const char *root = secure_getenv("PAPILLON_SYSROOT");
    return root && *root ? root : NULL;
}

FILE *machine_open_file(const char *path)
{
    char *whole = tool_print("%s%s", sysroot() ? sysroot() : "", path);
    FILE *file = fopen(whole, "re");
    int cause = errno;
    free(whole);
    errno = cause;
    return file;
}

bool machine_read_number(const char *path, long long *number)
{
    char text[32] = "", *end;
    FILE *file = machine_open_file(path);
    if (!file)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    *number = strtoll(text, &end, 10);
    return end != text;
}

static const char *type_name(int type)
{
    if (PAPI_MH_CACHE_TYPE(type) == PAPI_MH_TYPE_UNIFIED)
        return "unified";
    return PAPI_MH_CACHE_TYPE(type) == PAPI_MH_TYPE_INST ? "code" : "data";
}

static void describe_level(const PAPI_mh_level_t *level, int number, struct machine *machine)
{
    for (size_t i = 0; i < PAPI_MH_MAX_LEVELS; i++) {
        const PAPI_mh_cache_info_t *cache = &level->cache[i];
        const PAPI_mh_tlb_info_t *tlb = &level->tlb[i];
        int cache_ways = cache->associativity == SHRT_MAX ? cache->num_lines : cache->associativity;
        int tlb_ways = tlb->associativity == SHRT_MAX ? tlb->num_entries : tlb->associativity;
        if (PAPI_MH_CACHE_TYPE(cache->type))
            *ARRAY_ADD(machine->caches, machine->cache_count) = (struct machine_cache){
                number, cache_ways, type_name(cache->type), cache->size, cache->line_size};
        if (PAPI_MH_CACHE_TYPE(tlb->type))
            *ARRAY_ADD(machine->tlbs, machine->tlb_count) = (struct machine_cache){
                number, tlb_ways, type_name(tlb->type), tlb->num_entries, tlb->page_size};
    }
}

struct machine machine_describe(void)
{
    struct machine machine = {.info = *banner_hardware(), .sysroot = intern(sysroot())};
    for (int level = 0; level < machine.info.mem_hierarchy.levels; level++)
        describe_level(&machine.info.mem_hierarchy.level[level], level + 1, &machine);
    uname(&machine.system);
    return machine;
}

void machine_free(struct machine *machine)
{
    free(machine->caches);
    free(machine->tlbs);
}

static struct numeral count_of(int count)
{
    return count > 0 ? terminal_integer(count) : (struct numeral){"?"};
}

static struct numeral size_of(int size)
{
    static const char *const units[] = {"B", "KB", "MB", "GB"};
    struct numeral numeral = {"?"};
    size_t unit = 0;
    for (; size > 0 && size % 1024 == 0 && unit + 1 < LENGTH(units); unit++)
        size /= 1024;
    if (size > 0)
        snprintf(numeral.text, sizeof numeral.text, "%d %s", size, units[unit]);
    return numeral;
}

static void print_label(const char *label)
{
    printf("  %-19s", label);
}

static void print_level_label(const struct machine_cache *cache, const char *what)
{
    char label[64];
    snprintf(label, sizeof label, "L%d %s %s", cache->level, cache->type, what);
    print_label(label);
}

static void print_hierarchy(const struct machine *machine)
{
    for (size_t i = 0; i < machine->cache_count; i++) {
        const struct machine_cache *cache = &machine->caches[i];
        print_level_label(cache, "cache");
        printf("%s, %s ways, lines of %s\n", size_of(cache->size).text, count_of(cache->ways).text,
               size_of(cache->entry_bytes).text);
    }
    if (machine->cache_count == 0) {
        print_label("caches");
        puts("not described by the kernel");
    }
    for (size_t i = 0; i < machine->tlb_count; i++) {
        const struct machine_cache *tlb = &machine->tlbs[i];
        print_level_label(tlb, "TLB");
        printf("%s pages of %s, %s ways\n", count_of(tlb->size).text,
               size_of(tlb->entry_bytes).text, count_of(tlb->ways).text);
    }
    if (machine->tlb_count == 0) {
        print_label("TLBs");
        puts("not described by the processor");
    }
}

void machine_print(const struct machine *machine)
{
    const PAPI_hw_info_t *info = &machine->info;
    terminal_print(stdout, STYLE_HEADING, "Machine\n");
    if (machine->sysroot)
        terminal_print(stdout, STYLE_WARNING,
                       "  PAPILLON_SYSROOT is set: files are read under %s, but trials run here\n",
                       machine->sysroot);
    print_label("processor");
    terminal_print(stdout, STYLE_PLAIN, "%s\n",
                   *info->model_string ? intern(info->model_string) : "unknown");
    print_label("topology");
    printf("processors: %s, sockets: %s, cores each: %s, threads each: %s, NUMA nodes: %s\n",
           count_of(info->totalcpus).text, count_of(info->sockets).text, count_of(info->cores).text,
           count_of(info->threads).text, count_of(info->nnodes).text);
    print_label("system");
    terminal_print(stdout, STYLE_PLAIN, "Linux %s on %s", intern(machine->system.release),
                   machine->system.machine);
    if (info->virtualized)
        terminal_print(stdout, STYLE_PLAIN, ", in a virtual machine (%s)",
                       intern(info->virtual_vendor_string));
    putchar('\n');
    print_hierarchy(machine);
}

static void write_cache(struct json_stream *json, const struct machine_cache *cache,
                        const char *size_key, const char *entry_key)
{
    json_stream_open(json, NULL);
    json_stream_integer(json, "level", cache->level);
    json_stream_string(json, "type", cache->type);
    json_stream_integer(json, size_key, cache->size);
    json_stream_integer(json, entry_key, cache->entry_bytes);
    json_stream_integer(json, "ways", cache->ways);
    json_stream_close(json);
}

void machine_write(const struct machine *machine, struct json_stream *json)
{
    const PAPI_hw_info_t *info = &machine->info;
    json_stream_open(json, "machine");
    json_stream_string(json, "vendor", info->vendor_string);
    json_stream_string(json, "model", info->model_string);
    json_stream_integer(json, "processors", info->totalcpus);
    json_stream_integer(json, "sockets", info->sockets);
    json_stream_integer(json, "cores_per_socket", info->cores);
    json_stream_integer(json, "threads_per_core", info->threads);
    json_stream_integer(json, "numa_nodes", info->nnodes);
    json_stream_boolean(json, "virtual", info->virtualized);
    json_stream_string(json, "hypervisor", info->virtual_vendor_string);
    json_stream_string(json, "kernel", machine->system.release);
    json_stream_string(json, "architecture", machine->system.machine);
    json_stream_string(json, "sysroot", machine->sysroot);
    json_stream_open_array(json, "caches");
    for (size_t i = 0; i < machine->cache_count; i++)
        write_cache(json, &machine->caches[i], "bytes", "line_bytes");
    json_stream_close_array(json);
    json_stream_open_array(json, "tlbs");
    for (size_t i = 0; i < machine->tlb_count; i++)
        write_cache(json, &machine->tlbs[i], "entries", "page_bytes");
    json_stream_close_array(json);
    json_stream_close(json);
}
