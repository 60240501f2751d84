/* The speed at which the calling thread's processor is running now. Usable in a signal handler. */
#ifndef MACHINE_SPEED_H
#define MACHINE_SPEED_H

#include <stdint.h>

/* It takes some microseconds. Gives `nominal_khz` if the measurement is far from that, as under an
 * emulator, or if PAPILLON_SYSROOT stands for another machine. */
int64_t speed_measure_khz(int64_t nominal_khz);

/* The same, but more closely, and measured only once. It must come before the other, and outside a
 * handler. */
int64_t speed_usual_khz(int64_t nominal_khz);

#endif
