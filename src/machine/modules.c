/* The dynamic linker says what is loaded and where; the kernel says from which file. */
#include "machine/modules.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/error.h"
#include "base/lock.h"
#include "machine/mappings.h"
#include "machine/snapshots.h"
#include "util/elf.h"
#include "util/text.h"

/* Under LOCK_MODULES. Holding it around dl_iterate_phdr also keeps a child from being forked while
 * this file holds the dynamic linker's lock. */
static struct {
    bool has_executable;
    PAPI_exe_info_t executable;
    const PAPI_shlib_info_t *libraries;
    unsigned long long loads, unloads; /* the dynamic linker's counts as of `libraries` */
    struct snapshots snapshots;
} known;

struct listing {
    int count;
    int capacity;
    PAPI_address_map_t *maps;
    struct mapping_query *queries;
};

/* The addresses must be NULL on entry. ELF keeps loadable segments in order of address. */
static void describe_segments(const struct dl_phdr_info *object, PAPI_address_map_t *map)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_flags & PF_X) {
            if (!map->text_start)
                map->text_start = (vptr_t)start;
            map->text_end = (vptr_t)(start + segment->p_filesz);
        }
        if (segment->p_flags & PF_W) {
            if (!map->data_start)
                map->data_start = (vptr_t)start;
            map->data_end = map->bss_start = (vptr_t)(start + segment->p_filesz);
            map->bss_end = (vptr_t)(start + segment->p_memsz);
        }
    }
}

/* Unlike the object's text, it is seldom moved onto anonymous huge pages. */
static uintptr_t first_address(const struct dl_phdr_info *object)
{
    return elf_loaded_extent(object).start;
}

static bool is_vdso(const struct dl_phdr_info *object)
{
    return first_address(object) == getauxval(AT_SYSINFO_EHDR);
}

static bool is_executable(const struct dl_phdr_info *object)
{
    return (uintptr_t)object->dlpi_phdr == getauxval(AT_PHDR) ||
           (object->dlpi_name[0] == '\0' && !is_vdso(object));
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int find_executable(struct dl_phdr_info *object, size_t size, void *address)
{
    (void)size;
    if (!is_executable(object))
        return 0;
    describe_segments(object, &known.executable.address_info);
    *(uintptr_t *)address = first_address(object);
    return 1;
}

/* Not from /proc/self/exe, which is ld.so if that started the program, and fails on a long path. */
static int read_executable(void)
{
    PAPI_exe_info_t *info = memset(&known.executable, 0, sizeof known.executable);
    struct mapping_query query = {0};
    if (!dl_iterate_phdr(find_executable, &query.address))
        return error_set(PAPI_ENOSUPP, "the executable is outside this dlmopen namespace");
    int result = mappings_find(&query, 1);
    const char *path = query.path ? query.path : (const char *)getauxval(AT_EXECFN);
    if (path) {
        text_copy(info->fullname, sizeof info->fullname, path);
        text_copy(info->address_info.name, sizeof info->address_info.name, base_name(path));
    }
    free(query.path);
    return result;
}

const PAPI_exe_info_t *modules_executable(void)
{
    lock_take(LOCK_MODULES);
    bool found = known.has_executable || read_executable() == PAPI_OK;
    known.has_executable = found;
    lock_release(LOCK_MODULES);
    return found ? &known.executable : NULL;
}

/* A path that is too long loses its middle, since a library has no other field for its base name.
 * The rest of the field is cleared, so that equal entries are equal bytes. */
static void name_library(PAPI_address_map_t *map, const char *path)
{
    static const char gap[] = ".../";
    const char *base = base_name(path);
    memset(map->name, 0, sizeof map->name);
    text_copy(map->name, sizeof map->name, path);
    size_t tail_size = strlen(gap) + strlen(base) + 1;
    if (strlen(path) >= sizeof map->name && tail_size < sizeof map->name)
        stpcpy(stpcpy(map->name + sizeof map->name - tail_size, gap), base);
}

/* Counts every library, and describes those that there is room for. */
static int list_library(struct dl_phdr_info *object, size_t size, void *context)
{
    struct listing *listing = context;
    (void)size;
    if (is_executable(object) || is_vdso(object))
        return 0;
    if (listing->count < listing->capacity) {
        PAPI_address_map_t *map = &listing->maps[listing->count];
        describe_segments(object, map);
        name_library(map, object->dlpi_name);
        listing->queries[listing->count] =
            (struct mapping_query){.address = first_address(object), .owner = map};
    }
    listing->count++;
    return 0;
}

static const PAPI_shlib_info_t *fill_and_keep(struct listing *listing)
{
    dl_iterate_phdr(list_library, listing);
    if (listing->count > listing->capacity) /* musl does not hold dlopen back */
        listing->count = listing->capacity;
    int result = mappings_find(listing->queries, (size_t)listing->count);
    for (int i = 0; i < listing->count; i++) {
        if (listing->queries[i].path)
            name_library(listing->queries[i].owner, listing->queries[i].path);
        free(listing->queries[i].path);
    }
    return result == PAPI_OK ? snapshots_keep(&known.snapshots, listing->maps, listing->count)
                             : NULL;
}

static const PAPI_shlib_info_t *read_libraries(void)
{
    struct listing census = {0};
    dl_iterate_phdr(list_library, &census);
    size_t room = (size_t)census.count + 1; /* calloc may refuse 0 */
    struct listing listing = {.capacity = census.count,
                              .maps = calloc(room, sizeof *listing.maps),
                              .queries = calloc(room, sizeof *listing.queries)};
    const PAPI_shlib_info_t *libraries = NULL;
    if (listing.maps && listing.queries)
        libraries = fill_and_keep(&listing);
    else
        error_out_of_memory();
    free(listing.maps);
    free(listing.queries);
    return libraries;
}

/* The work is done inside a callback, where glibc lets no other thread add or unmap a library, so
 * that its list and the kernel's describe the same moment. */
static int refresh_libraries(struct dl_phdr_info *first, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!known.libraries || known.loads != first->dlpi_adds || known.unloads != first->dlpi_subs) {
        known.libraries = read_libraries();
        known.loads = first->dlpi_adds;
        known.unloads = first->dlpi_subs;
    }
    return 1;
}

const PAPI_shlib_info_t *modules_libraries(void)
{
    lock_take(LOCK_MODULES);
    dl_iterate_phdr(refresh_libraries, NULL);
    const PAPI_shlib_info_t *libraries = known.libraries;
    lock_release(LOCK_MODULES);
    return libraries;
}

struct need {
    const char *prefix;
    char *rest;
    size_t size;
};

static int find_need(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const struct need *need = context;
    const char *names = elf_loaded_table(object, DT_STRTAB);
    size_t length = strlen(need->prefix);
    for (const ElfW(Dyn) *entry = elf_loaded_dynamic(object); entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED &&
            strncmp(names + entry->d_un.d_val, need->prefix, length) == 0) {
            text_copy(need->rest, need->size, names + entry->d_un.d_val + length);
            return 1;
        }
    }
    return 0;
}

void modules_find_needed(const char *prefix, char *rest, size_t size)
{
    *rest = '\0';
    lock_take(LOCK_MODULES);
    dl_iterate_phdr(find_need, &(struct need){prefix, rest, size});
    lock_release(LOCK_MODULES);
}

void modules_forget(void)
{
    snapshots_clear(&known.snapshots);
    known.libraries = NULL;
    known.has_executable = false;
}
