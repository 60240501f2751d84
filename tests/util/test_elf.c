/* The ELF reader, on a small image that is written out here. */
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "util/elf.h"

/* Another owner's note of the same type comes before the build ID. */
static const struct image {
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[2];
    struct note {
        ElfW(Nhdr) header;
        char owner[4], contents[8];
    } notes[2];
} image = {
    {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
     .e_phoff = offsetof(struct image, segments),
     .e_phnum = 2},
    {{.p_type = PT_LOAD},
     {.p_type = PT_NOTE,
      .p_offset = offsetof(struct image, notes),
      .p_filesz = sizeof image.notes}},
    {{{3, 5, NT_GNU_BUILD_ID}, "Go", "other"}, {{4, 8, NT_GNU_BUILD_ID}, "GNU", "the one"}},
};

TEST(the_build_id_is_found_where_it_lies)
{
    struct elf_bytes id = elf_build_id((struct elf_bytes){&image, sizeof image});
    assert_ptr_equal(id.start, image.notes[1].contents);
    assert_int_equal(id.size, 8);
}

TEST(nothing_is_found_outside_a_cut_or_damaged_image)
{
    for (size_t size = 1; size < sizeof image; size++) {
        void *cut = memcpy(malloc(size), &image, size);
        assert_int_equal(elf_build_id((struct elf_bytes){cut, size}).size, 0);
        free(cut);
    }
    for (size_t i = 0; i < sizeof image; i++) {
        struct image damaged = image;
        ((unsigned char *)&damaged)[i] = 0xff;
        struct elf_bytes id = elf_build_id((struct elf_bytes){&damaged, sizeof damaged});
        if (id.size)
            assert_in_range((uintptr_t)id.start, (uintptr_t)&damaged,
                            (uintptr_t)(&damaged + 1) - id.size);
    }
}

TEST(a_32_bit_program_is_told_from_a_file_that_is_not_elf)
{
    struct image other = image;
    struct elf_bytes bytes = {&other, sizeof other};
    ElfW(Ehdr) header;
    assert_int_equal(elf_read_header(bytes, &header), ELF_NATIVE);
    other.header.e_ident[EI_CLASS] = ELFCLASS32;
    assert_int_equal(elf_read_header(bytes, &header), ELF_OTHER_WORD_SIZE);
    assert_int_equal(elf_segment_table(bytes).size, 0);
    other.header.e_ident[EI_MAG0] = '#';
    assert_int_equal(elf_read_header(bytes, &header), ELF_NOT_ELF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_build_id_is_found_where_it_lies),
        cmocka_unit_test(nothing_is_found_outside_a_cut_or_damaged_image),
        cmocka_unit_test(a_32_bit_program_is_told_from_a_file_that_is_not_elf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
