/* The machine, as the library sees it. */
#include <limits.h>
#include <sys/utsname.h>

#include "base/settings.h"
#include "common/banner.h"
#include "papillon/commands/doctor/checks.h"
#include "papillon/results/measurement.h"
#include "papillon/support/output.h"
#include "papillon/support/terminal.h"

static const char *type_name(int type)
{
    if (PAPI_MH_CACHE_TYPE(type) == PAPI_MH_TYPE_UNIFIED)
        return "unified";
    return PAPI_MH_CACHE_TYPE(type) == PAPI_MH_TYPE_INST ? "code" : "data";
}

static void describe_level(const PAPI_mh_level_t *level, int number, json_t *caches, json_t *tlbs)
{
    for (size_t i = 0; i < PAPI_MH_MAX_LEVELS; i++) {
        const PAPI_mh_cache_info_t *cache = &level->cache[i];
        const PAPI_mh_tlb_info_t *tlb = &level->tlb[i];
        int cache_ways = cache->associativity == SHRT_MAX ? cache->num_lines : cache->associativity;
        int tlb_ways = tlb->associativity == SHRT_MAX ? tlb->num_entries : tlb->associativity;
        if (PAPI_MH_CACHE_TYPE(cache->type))
            json_array_append_new(caches,
                                  json_pack("{si ss si si si}", "level", number, "type",
                                            type_name(cache->type), "bytes", cache->size,
                                            "line_bytes", cache->line_size, "ways", cache_ways));
        if (PAPI_MH_CACHE_TYPE(tlb->type))
            json_array_append_new(tlbs, json_pack("{si ss si si si}", "level", number, "type",
                                                  type_name(tlb->type), "entries", tlb->num_entries,
                                                  "page_bytes", tlb->page_size, "ways", tlb_ways));
    }
}

json_t *machine_describe(void)
{
    const PAPI_hw_info_t *info = banner_hardware();
    json_t *caches = json_array(), *tlbs = json_array();
    for (int level = 0; level < info->mem_hierarchy.levels; level++)
        describe_level(&info->mem_hierarchy.level[level], level + 1, caches, tlbs);
    struct utsname system = {0};
    uname(&system);
    const char *sysroot = settings_text(SETTING_SYSROOT);
    return json_pack("{so so si si si si si sb so so ss so so so}", "vendor",
                     output_text(info->vendor_string), "model", output_text(info->model_string),
                     "processors", info->totalcpus, "sockets", info->sockets, "cores_per_socket",
                     info->cores, "threads_per_core", info->threads, "numa_nodes", info->nnodes,
                     "virtual", info->virtualized, "hypervisor",
                     output_text(info->virtual_vendor_string), "kernel",
                     output_text(system.release), "architecture", system.machine, "sysroot",
                     sysroot ? output_text(sysroot) : json_null(), "caches", caches, "tlbs", tlbs);
}

static long long number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* The library gives 0 for what nothing tells. */
static struct numeral count_of(const json_t *object, const char *key)
{
    return number(object, key) > 0 ? terminal_integer(number(object, key)) : (struct numeral){"?"};
}

static struct numeral size_of(const json_t *object, const char *key)
{
    static const char *const units[] = {"B", "KB", "MB", "GB"};
    struct numeral numeral = {"?"};
    long long size = number(object, key);
    size_t unit = 0;
    for (; size > 0 && size % 1024 == 0 && unit + 1 < LENGTH(units); unit++)
        size /= 1024;
    if (size > 0)
        snprintf(numeral.text, sizeof numeral.text, "%lld %s", size, units[unit]);
    return numeral;
}

static void print_label(const char *label)
{
    printf("  %-19s", label);
}

static void print_level_label(const json_t *part, const char *what)
{
    char label[64];
    snprintf(label, sizeof label, "L%lld %s %s", number(part, "level"), quantity_text(part, "type"),
             what);
    print_label(label);
}

static void print_hierarchy(const json_t *caches, const json_t *tlbs)
{
    for (size_t i = 0; i < json_array_size(caches); i++) {
        const json_t *cache = json_array_get(caches, i);
        print_level_label(cache, "cache");
        printf("%s, %s ways, lines of %s\n", size_of(cache, "bytes").text,
               count_of(cache, "ways").text, size_of(cache, "line_bytes").text);
    }
    if (json_array_size(caches) == 0) {
        print_label("caches");
        puts("not described by the kernel");
    }
    for (size_t i = 0; i < json_array_size(tlbs); i++) {
        const json_t *tlb = json_array_get(tlbs, i);
        print_level_label(tlb, "TLB");
        printf("%s pages of %s, %s ways\n", count_of(tlb, "entries").text,
               size_of(tlb, "page_bytes").text, count_of(tlb, "ways").text);
    }
    if (json_array_size(tlbs) == 0) {
        print_label("TLBs");
        puts("not described by the processor");
    }
}

void machine_print(const json_t *machine)
{
    const char *model = quantity_text(machine, "model"), *root = quantity_text(machine, "sysroot");
    terminal_print(stdout, STYLE_HEADING, "Machine\n");
    if (*root)
        terminal_print(stdout, STYLE_WARNING,
                       "  PAPILLON_SYSROOT is set: files are read under %s, but trials run here\n",
                       root);
    print_label("processor");
    terminal_print(stdout, STYLE_PLAIN, "%s\n", *model ? model : "unknown");
    print_label("topology");
    printf("processors: %s, sockets: %s, cores each: %s, threads each: %s, NUMA nodes: %s\n",
           count_of(machine, "processors").text, count_of(machine, "sockets").text,
           count_of(machine, "cores_per_socket").text, count_of(machine, "threads_per_core").text,
           count_of(machine, "numa_nodes").text);
    print_label("system");
    terminal_print(stdout, STYLE_PLAIN, "Linux %s on %s", quantity_text(machine, "kernel"),
                   quantity_text(machine, "architecture"));
    if (json_is_true(json_object_get(machine, "virtual")))
        terminal_print(stdout, STYLE_PLAIN, ", in a virtual machine (%s)",
                       quantity_text(machine, "hypervisor"));
    putchar('\n');
    print_hierarchy(json_object_get(machine, "caches"), json_object_get(machine, "tlbs"));
}
