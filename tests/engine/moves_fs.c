/* Reads 320 lines through FS 1,000 times, from the given number of places in turn. */
#include <asm/hwcap2.h>
#include <stdlib.h>
#include <sys/auxv.h>

enum { LINES = 320, ROUNDS = 1000, MOST_PLACES = 50, CANNOT = 77 };

static _Alignas(64) long places[MOST_PLACES][LINES * 8];

int main(int count, char **arguments)
{
    if (count != 2 || !(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
        return CANNOT;
    long used = strtol(arguments[1], NULL, 10), sum = 0, own;
    for (int i = 0; i < MOST_PLACES; i++)
        places[i][0] = i + 1;
    __asm__ volatile("rdfsbase %0" : "=r"(own));
    for (int round = 0; round < ROUNDS; round++) {
        long offset = 0;
        __asm__ volatile(
            "wrfsbase %2; 1: add %%fs:(%1), %0; add $64, %1; cmp %4, %1; jb 1b; wrfsbase %3"
            : "+&r"(sum), "+&r"(offset)
            : "r"(places[round % used]), "r"(own), "i"(64 * LINES)
            : "memory", "cc");
    }
    return sum != ROUNDS * (used + 1) / 2;
}
