/* The library's copy of the keeper's file, for regions/keeper_launch.c. */
__asm__(".pushsection .rodata\n"
        ".globl keeper_image, keeper_image_end\n"
        ".hidden keeper_image, keeper_image_end\n"
        "keeper_image: .incbin \"" KEEPER_IMAGE "\"\n"
        "keeper_image_end:\n"
        ".popsection");
