/* Spends its time in a function that has the symbol of C++'s solver::step(int). */
#include <time.h>

void step(int rounds) __asm__("_ZN6solver4stepEi") __attribute__((noinline));

void step(int rounds)
{
    for (volatile int round = 0; round < rounds; round++)
        continue;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        step(1000000);
    return 0;
}
