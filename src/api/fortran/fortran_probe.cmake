# cmake -DINCLUDE=DIR -DOUTPUT=FILE.c -P fortran_probe.cmake
# Writes a C file that, once compiled, holds "@NAME=VALUE" for every constant in PAPI's headers.
# The compiler works out the values and nothing is run, so this serves when cross-compiling.
cmake_minimum_required(VERSION 3.18)

file(READ ${INCLUDE}/papi.h interface)
file(READ ${INCLUDE}/papiStdEventDefs.h events)
string(REGEX REPLACE "/\\*([^*]|\\*+[^*/])*\\*+/" "" code "${interface}${events}")

# A constant is a name in capitals that takes no arguments.
string(REGEX MATCHALL "[A-Za-z0-9_]+\\(?" names "${code}")
list(FILTER names INCLUDE REGEX "^PAPIF?_[A-Z0-9_]+$")
list(REMOVE_DUPLICATES names)
list(TRANSFORM names REPLACE ".+" "    RECORD(\\0)@")
list(JOIN names "\n" records)
string(REPLACE "@" ";" records "${records}")

file(WRITE ${OUTPUT} [[
#include <papi.h>

#define RECORD(name) \
    __asm__(".pushsection .rodata\n.asciz \"@" #name "=%0\"\n.popsection" : : "n"((int)(name)))

void record_constants(void);
void record_constants(void)
{
]] "${records}\n}\n")
