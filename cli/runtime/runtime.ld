/* Each byte lies at its offset in the file, and only relocation changes any. So the runtime's memory,
 * up to image_end, can be written out as a working copy of it. */
ENTRY(machine_entry)

PHDRS
{
    text PT_LOAD FILEHDR PHDRS FLAGS(5);
    data PT_LOAD FLAGS(6);
    dynamic PT_DYNAMIC;
    note PT_NOTE;
    stack PT_GNU_STACK FLAGS(6);
}

SECTIONS
{
    HIDDEN(image_start = .);
    . = SIZEOF_HEADERS;
    .note.gnu.build-id : {
        HIDDEN(image_note = .);
        *(.note.gnu.build-id)
        HIDDEN(image_note_end = .);
    } :text :note
    .landmarks 1024 : { KEEP(*(.landmarks)) } :text /* see remote/request.h */
    .rela.dyn : {
        HIDDEN(relocations_start = .);
        *(.rela.*)
        HIDDEN(relocations_end = .);
    } :text
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .gnu.hash : { *(.gnu.hash) }
    .hash : { *(.hash) }
    .text : { *(.text .text.*) }
    .rodata : { *(.rodata .rodata.*) }
    . = ALIGN(4096);
    HIDDEN(image_data = .);
    .dynamic : { *(.dynamic) } :data :dynamic
    .data.rel.ro : { *(.data.rel.ro .data.rel.ro.* .got .got.plt) } :data
    .data : { *(.data .data.*) }
    HIDDEN(image_end = .);
    .bss ALIGN(4096) : { *(.bss .bss.* COMMON) }
    HIDDEN(image_limit = ALIGN(4096));
    /DISCARD/ : { *(.note.gnu.property .eh_frame .comment) }
}

ASSERT(SIZEOF(.data) == 0, "a variable of the runtime's must start as zero")
