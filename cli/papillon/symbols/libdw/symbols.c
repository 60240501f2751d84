#include "papillon/symbols/symbols.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/tool.h"
#include "papillon/symbols/libdw/debug_info.h"
#include "papillon/unwind/cfi.h"
#include "util/clock.h"

struct symbols {
    Dwfl *session;
    Dwfl_Module *module;          /* at the addresses that its file gives */
    struct address_ranges ranges; /* of its symbols */
    struct debug_info debug_info;
    Dwarf_Addr debug_bias;
    struct cfi_table unwinding; /* in the file's image */
};

static bool has_build_id(Dwfl_Module *module, const char *wanted)
{
    const unsigned char *bytes;
    GElf_Addr address;
    int size = dwfl_module_build_id(module, &bytes, &address);
    bool is_same = size > 0 && strlen(wanted) == 2 * (size_t)size;
    for (size_t i = 0; is_same && i < (size_t)size; i++) {
        char digits[3];
        snprintf(digits, sizeof digits, "%02x", bytes[i]);
        is_same = memcmp(digits, wanted + 2 * i, 2) == 0;
    }
    return is_same;
}

static bool is_as_recorded(const struct recorded_module *recorded, Dwfl_Module *module,
                           const struct stat *file)
{
    if (*recorded->build_id)
        return has_build_id(module, recorded->build_id);
    return file->st_size == recorded->size &&
           file->st_mtim.tv_sec == recorded->modified_ns / NS_PER_SECOND &&
           file->st_mtim.tv_nsec == recorded->modified_ns % NS_PER_SECOND;
}

/* Returns what is wrong with the file, or NULL. */
static const char *try_file(struct symbols *symbols, const struct recorded_module *recorded,
                            const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    struct stat file;
    if (stat(path, &file) != 0)
        return errno == ENOENT ? "is no longer there" : "cannot be reached";
    if (!S_ISREG(file.st_mode))
        return "is not a regular file";
    if (access(path, R_OK) != 0)
        return "may not be read";
    dwfl_end(symbols->session);
    if (!(symbols->session = dwfl_begin(&callbacks)))
        tool_fail("out of memory");
    symbols->module = dwfl_report_elf(symbols->session, path, path, -1, 0, true);
    dwfl_report_end(symbols->session, NULL, NULL);
    return symbols->module && is_as_recorded(recorded, symbols->module, &file)
               ? NULL
               : "has changed since the recording";
}

/* Of a function's aliases, the public one usually has the fewest underscores and letters. */
static size_t preference_for(const char *name)
{
    enum { UNDERSCORE_COST = 1000 };
    return SIZE_MAX - UNDERSCORE_COST * strspn(name, "_") - strlen(name);
}

static void index_symbols(struct symbols *symbols)
{
    for (int i = 0, count = dwfl_module_getsymtab(symbols->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(symbols->module, i, &symbol, &start, &section, NULL, NULL);
        if (!name || !*name || section == SHN_UNDEF)
            continue;
        int type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE)
            address_ranges_add(&symbols->ranges,
                               (struct address_range){start, start + symbol.st_size, (size_t)i,
                                                      preference_for(name)});
    }
    address_ranges_sort(&symbols->ranges);
}

/* Even a stripped file tells there where each function starts. */
static void find_unwind_table(struct symbols *symbols)
{
    GElf_Addr bias;
    GElf_Phdr segment;
    size_t size = 0;
    Elf *elf = dwfl_module_getelf(symbols->module, &bias);
    uintptr_t image = (uintptr_t)elf_rawfile(elf, &size);
    for (int i = 0; image && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_GNU_EH_FRAME && segment.p_offset < size) {
            symbols->unwinding =
                (struct cfi_table){image + segment.p_offset, image, image + size,
                                   .bias = image + segment.p_offset - segment.p_vaddr};
        }
    }
}

struct symbols *symbols_open(const struct recorded_module *module, const char *folder,
                             char **problem)
{
    unsetenv("DEBUGINFOD_URLS"); /* a report must not wait for a network, or tell it what ran */
    struct symbols *symbols = tool_allocate(1, sizeof *symbols);
    const char *path = module->path, *fault = try_file(symbols, module, path);
    char *beside = tool_print("%s/%s", folder, basename(path));
    bool is_found = !fault || !try_file(symbols, module, beside);
    free(beside);
    if (!is_found) {
        *problem = tool_print("%s %s, so its functions have only addresses", path, fault);
        symbols_close(symbols);
        return NULL;
    }
    index_symbols(symbols);
    find_unwind_table(symbols);
    Dwarf *dwarf = dwfl_module_getdwarf(symbols->module, &symbols->debug_bias);
    if (dwarf)
        debug_info_open(&symbols->debug_info, dwarf);
    return symbols;
}

void symbols_locate(struct symbols *symbols, uint64_t address, struct location *location)
{
    const struct address_range *range = address_ranges_find(&symbols->ranges, address);
    struct located_function *function = location->functions;
    GElf_Sym symbol;
    uintptr_t start;
    if (range)
        function->name = dwfl_module_getsym_info(symbols->module, (int)range->item, &symbol,
                                                 &function->start, NULL, NULL, NULL);
    else if ((start = cfi_function_of(&symbols->unwinding, address + symbols->unwinding.bias)))
        function->start = start - symbols->unwinding.bias;
    debug_info_locate(&symbols->debug_info, address - symbols->debug_bias, location);
}

void symbols_close(struct symbols *symbols)
{
    debug_info_close(&symbols->debug_info);
    free(symbols->ranges.all);
    dwfl_end(symbols->session);
    free(symbols);
}
