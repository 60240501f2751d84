/* Each system call of the engine's own has this in the upper half of its fifth or sixth argument,
 * where the kernel does not look. The runtime lets such calls through the program's seccomp filter.
 * Assembly includes this too. */
#ifndef ENGINE_OWN_CALLS_H
#define ENGINE_OWN_CALLS_H

#define OWN_CALL_MARK 0x5ca1ab1e00000000

/* The fifth argument of a request to the runtime: see remote/service.h. It changes with the meaning
 * of anything in one. */
#define SERVICE_MARK 0x5e71ce0000000001

#endif
