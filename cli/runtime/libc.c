#include "runtime/libc.h"

#include <string.h>
#include <sys/auxv.h>

#include "engine/system.h"
#include "runtime/machine.h"
#include "util/elf.h"

typedef int clock_reader(clockid_t clock, struct timespec *time);

static struct {
    _Atomic uintptr_t vdso; /* until it has been searched */
    clock_reader *_Atomic read_clock;
    uintptr_t vdso_place;
    uint64_t second_capabilities;
} kernel;

void libc_begin(uintptr_t vdso, uint64_t second_capabilities)
{
    kernel.vdso = kernel.vdso_place = vdso;
    kernel.second_capabilities = second_capabilities;
}

void libc_avoid_vdso(void)
{
    kernel.vdso = 0;
    kernel.read_clock = NULL;
}

void libc_note_change(uintptr_t start, size_t length)
{
    enum { DATA_BELOW = 4 * SMALLEST_PAGE };
    if (start <= kernel.vdso_place && start + length > kernel.vdso_place - DATA_BELOW)
        libc_avoid_vdso();
}

/* Its addresses are its offsets. */
static clock_reader *find_clock_reader(uintptr_t vdso)
{
    enum { LARGEST_VDSO = 1 << 20 };
    const struct elf_bytes image = {(const void *)vdso, LARGEST_VDSO},
                           sections = elf_section_table(image);
    ElfW(Shdr) section, strings;
    ElfW(Sym) symbol;
    for (size_t i = 0; elf_read_section(sections, i, &section); i++) {
        if (section.sh_type != SHT_DYNSYM || !elf_read_section(sections, section.sh_link, &strings))
            continue;
        struct elf_bytes table = elf_part(image, section.sh_offset, section.sh_size);
        struct elf_bytes names = elf_part(image, strings.sh_offset, strings.sh_size);
        for (size_t j = 0; elf_read_symbol(table, j, &symbol); j++)
            if (strcmp(elf_string(names, symbol.st_name), machine_clock_symbol) == 0)
                return (clock_reader *)(vdso + symbol.st_value);
    }
    return NULL;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
    uintptr_t vdso = kernel.vdso ? atomic_exchange(&kernel.vdso, 0) : 0;
    if (vdso)
        kernel.read_clock = find_clock_reader(vdso);
    clock_reader *read_clock = kernel.read_clock;
    return read_clock && clock == CLOCK_MONOTONIC
               ? read_clock(clock, time)
               : (int)system_call(SYS_clock_gettime, (unsigned)clock, (uintptr_t)time, 0, 0);
}

unsigned long getauxval(unsigned long type)
{
    return type == AT_HWCAP2 ? kernel.second_capabilities : type == AT_PAGESZ ? SMALLEST_PAGE : 0;
}

/* ---- Bytes ---- */

typedef uint8_t chunk __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t word __attribute__((aligned(1), may_alias));
typedef uint32_t half_word __attribute__((aligned(1), may_alias));

/* Copies the first and the last `type` of the bytes, which may overlap. */
#define COPY_ENDS(type, to, from, size)                                                            \
    do {                                                                                           \
        type first_ = *(const type *)(from),                                                       \
             last_ = *(const type *)((from) + (size) - sizeof(type));                              \
        *(type *)(to) = first_;                                                                    \
        *(type *)((to) + (size) - sizeof(type)) = last_;                                           \
    } while (0)

static inline void move_few(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size >= sizeof(chunk)) {
        COPY_ENDS(chunk, to, from, size);
    } else if (size >= sizeof(word)) {
        COPY_ENDS(word, to, from, size);
    } else if (size >= sizeof(half_word)) {
        COPY_ENDS(half_word, to, from, size);
    } else if (size) {
        uint8_t middle = from[size / 2];
        COPY_ENDS(uint8_t, to, from, size);
        to[size / 2] = middle;
    }
}

void *memmove(void *destination, const void *source, size_t size)
{
    uint8_t *to = destination;
    const uint8_t *from = source;
    if (size <= 2 * sizeof(chunk)) {
        move_few(to, from, size);
        return destination;
    }
    size_t last_at = size - sizeof(chunk);
    chunk first = *(const chunk *)from, last = *(const chunk *)(from + last_at);
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        for (size_t at = 0; at < last_at; at += sizeof(chunk))
            *(chunk *)(to + at) = *(const chunk *)(from + at);
    } else {
        for (size_t end = size; end > sizeof(chunk); end -= sizeof(chunk))
            *(chunk *)(to + end - sizeof(chunk)) = *(const chunk *)(from + end - sizeof(chunk));
    }
    *(chunk *)to = first;
    *(chunk *)(to + last_at) = last;
    return destination;
}

void *memcpy(void *restrict destination, const void *restrict source, size_t size)
    __attribute__((alias("memmove")));

void *memset(void *destination, int value, size_t size)
{
    uint8_t *to = destination;
    const chunk filling = (chunk){0} + (uint8_t)value;
    if (size < sizeof filling) {
        move_few(to, (const uint8_t *)&filling, size);
        return destination;
    }
    for (size_t at = 0; at < size - sizeof filling; at += sizeof filling)
        *(chunk *)(to + at) = filling;
    *(chunk *)(to + size - sizeof filling) = filling;
    return destination;
}

int memcmp(const void *one, const void *other, size_t size)
{
    const uint8_t *left = one, *right = other;
    size_t at = 0;
    while (at + sizeof(word) <= size && *(const word *)(left + at) == *(const word *)(right + at))
        at += sizeof(word);
    while (at < size && left[at] == right[at])
        at++;
    return at < size ? left[at] - right[at] : 0;
}

/* Clang calls this for a memcmp that only tests equality. */
int bcmp(const void *one, const void *other, size_t size) __attribute__((alias("memcmp")));

void *memchr(const void *bytes, int value, size_t size)
{
    for (const uint8_t *at = bytes; size > 0; at++, size--)
        if (*at == (uint8_t)value)
            return (void *)at;
    return NULL;
}

size_t strnlen(const char *text, size_t most)
{
    size_t length = 0;
    while (length < most && text[length])
        length++;
    return length;
}

size_t strlen(const char *text)
{
    return strnlen(text, PTRDIFF_MAX);
}

char *strchr(const char *text, int letter)
{
    while (*text && *text != (char)letter)
        text++;
    return *text == (char)letter ? (char *)text : NULL;
}

int strncmp(const char *one, const char *other, size_t most)
{
    size_t at = 0;
    while (at < most && one[at] && one[at] == other[at])
        at++;
    return at < most ? (uint8_t)one[at] - (uint8_t)other[at] : 0;
}

int strcmp(const char *one, const char *other)
{
    return strncmp(one, other, PTRDIFF_MAX);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
