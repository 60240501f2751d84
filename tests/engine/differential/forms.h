/* The pieces that programs are made of: assembly in Intel syntax, with blanks to fill at random.
 *
 * Statements end at a semicolon. After `#`, letters say what the instruction is (enum trait).
 * A number after a blank's name gives its size in bytes; without one it has the form's size.
 *
 *   <a> <b> <c>  distinct registers that the form may write, and that its bodies leave alone
 *   <p>          the same, and its bodies take it to point into the data
 *   <r>          any register, to be read       <h>      ah, bh, ch or dh
 *   <m>          memory, addressed in any way   <at>     the same, without a size
 *   <data>       a place in the data            <low>    an address that fits in 32 bits
 *   <in_gs>      the offset in GS of a place in the data
 *   <x> <v> <z>  xmm0-15; a vector 0-15 of the form's size; one of all 32
 *   <k>          a mask register                <cc>     a condition
 *   <i>          a number under 128             <wide>   one of 64 bits
 *   <n>          how often the bodies will run  <stride> a step for <p>
 *   <1> ... <9>  labels                         <slot>   where a signal's context keeps <a>
 *   <body>       more forms                     <inner>  the same, where rsp has moved
 *   <plain>      a few forms that do not branch
 *   <crowd>      additions through <p> that read all but a few registers
 */
#ifndef DIFFERENTIAL_FORMS_H
#define DIFFERENTIAL_FORMS_H

#include <stddef.h>

enum feature {
    WITH_AVX2 = 1, /* and FMA, BMI, ADX and MOVBE */
    WITH_AVX512 = 2,
    WITH_FAULTS = 4,
    WITH_BAD_STACKS = 8,
    WITH_GS = 16, /* and the instructions that read and write its base */
};

enum { RAX = 1, RCX = 2, RDX = 4, RBX = 8, RSP = 16, RBP = 32, RSI = 64, RDI = 128, R11 = 2048 };

struct form {
    const char *text;
    unsigned sizes;   /* those that it can have, in bytes, or-ed together */
    unsigned written; /* the registers that it writes by name, or implicitly */
};

struct family {
    const struct form *forms;
    size_t count;
    int weight;
    unsigned needs; /* enum feature */
};

/* Those that do not branch come first. */
enum { PLAIN_FAMILIES = 8, FAMILIES = 14 };
extern const struct family families[FAMILIES];

#endif
