/* C++ frames for a test in C to unwind. */
#ifndef ENGINE_TESTS_DESTRUCTORS_H
#define ENGINE_TESTS_DESTRUCTORS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Calls `work` under that many frames, each with an object that adds 1 to `*destroyed`. */
void destructors_around(void (*work)(void), int frames, int *destroyed);

void destructors_throw(int value);

/* Calls `work`, catches and throws again what it throws, and returns its value; or -1. */
int destructors_catch(void (*work)(void));

#ifdef __cplusplus
}
#endif

#endif
