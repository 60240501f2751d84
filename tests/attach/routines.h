/* Code whose every instruction is known. */
#ifndef ATTACH_ROUTINES_H
#define ATTACH_ROUTINES_H

#include <stdbool.h>
#include <stdint.h>

/* Reads a number of 8 bytes, loops so many times, and writes it back, until it reads 0 or nothing.
 */
void routine_serve(int input, int output);

/* Its instructions, from one read to the next. A read that an attachment interrupts is made again.
 */
#define SERVING(rounds) (16 + 2LL * (rounds))
enum { RESTART = 1 };

/* Keeps a pattern in its registers, vectors and flags too, and in the red zone, until `*stop` is
 * set. It makes no call and no indirect branch. False if the pattern has changed. */
bool routine_keep_registers(volatile bool *stop, volatile uint64_t *rounds);

/* A system call with four arguments, which gives LONG_MIN if a register has changed that should
 * not.
 */
long routine_checked_call(long a, long b, long c, long d, long number);

/* Spins in a restartable sequence until `*stop` is set. False if that was aborted. */
bool routine_spin_in_sequence(volatile uint64_t *cell, volatile bool *stop);

#endif
