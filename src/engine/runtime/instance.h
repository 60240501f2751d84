/* One thread's engine: its parts, its life, and the few steps that involve several parts.
 *
 * It belongs to that thread; another may touch it only while holding `lock`. Only runtime/ and the
 * hosts see the whole. Code that works on one part is given that part. */
#ifndef ENGINE_RUNTIME_INSTANCE_H
#define ENGINE_RUNTIME_INSTANCE_H

#include <stdatomic.h>

#include "engine/runtime/sessions.h"
#include "engine/runtime/tuning.h"
#include "engine/translate/translator.h"

/* Besides the dispatcher's own frames, it must hold one of the kernel's for each signal, since all
 * may come at once. With AVX-512 those take 220 KB. */
enum { ENGINE_STACK_BYTES = 384 << 10 };

/* It follows its `cpu` in one mapping, most of which is never touched. */
struct engine {
    struct cpu *cpu;
    atomic_flag lock;
    int thread_id; /* 0 until its thread has started */
    void *host;    /* the host's own state for the thread, at the end of the mapping */
    size_t size;   /* of the mapping */

    const ucontext_t *interrupted; /* that signals_recover has last worked on */

    struct tuning tuning;
    struct sessions sessions;
    struct replay replay;
    struct raw_data raw;
    struct weight_classes classes; /* unless the host has others */
    struct translator translator;
    alignas(64) uint8_t stack[ENGINE_STACK_BYTES]; /* the dispatcher's */
};

/* `host` gets so many zeroed bytes. Returns why it cannot, or NULL. */
const char *instance_create(struct cpu_hooks hooks, size_t host_size, struct engine **created);
void instance_destroy(struct engine *engine);

/* For a caller that runs on its stack. Returns how much is left to unmap, from `cpu` on. */
size_t instance_destroy_parts(struct engine *engine);

/* Takes the calling thread as the one that it translates. */
void instance_bind(struct engine *engine);

/* In the dispatcher: blocks every signal until the thread is resumed. */
void instance_block_signals(struct engine *engine);

/* The rest are only for while its thread is outside translated code. */

/* Throws translations away, keeping their counts. */
void instance_flush(struct engine *engine, enum flush flush);

/* Puts the tuning's choice into effect. May flush. */
void instance_retune(struct engine *engine);

/* May flush. Returns why it cannot, or NULL. */
const char *instance_add_session(struct engine *engine, struct engine_session *session);

#endif
