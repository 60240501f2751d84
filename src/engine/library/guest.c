#include "engine/library/guest.h"

#include "engine/runtime/handlers.h"

_Thread_local struct engine_thread engine_thread __attribute__((tls_model("initial-exec")));

static _Atomic uint64_t code_generation;

/* From glibc 2.35 on. */
extern const ptrdiff_t library_area_offset __asm__("__rseq_offset") __attribute__((weak));
extern const unsigned library_area_size __asm__("__rseq_size") __attribute__((weak));

const char *guest_create(struct cpu_hooks hooks, struct engine **created)
{
    const char *failure = instance_create(hooks, sizeof(struct guest), created);
    if (failure)
        return failure;
    struct engine *engine = *created;
    /* The first arena is mapped now, so that a refusal fails the start. */
    if (!code_cache_find_room(&engine->translator.cache, (uintptr_t)guest_create)) {
        instance_destroy(engine);
        return code_cache_refusal;
    }
    struct guest *guest = guest_of(engine);
    engine->cpu->must_block = true;
    arch_gate_connect(engine->cpu);
    guest->code_generation = code_generation;
    guest->slot = NO_SLOT;
    guest->activity = &engine_thread.activity;
    guest->audit.unseen_handlers = handlers_unseen_changes();
    call_filter_set(&guest->call_filter, false);
    engine->translator.call_filter = guest->call_filter.stops;
    engine->translator.has_called = &guest->audit.has_called;
    engine->translator.stops_after_call = &guest->audit.is_waiting;
    originals_watch(&guest->originals, &engine->translator);
    return NULL;
}

void guest_destroy(struct engine *engine)
{
    originals_destroy(&guest_of(engine)->originals);
    instance_destroy(engine);
}

/* The one that the C library has registered. */
static void find_rseq_area(struct engine *engine)
{
    if (!&library_area_size || library_area_size == 0)
        return;
    const struct rseq_area *area =
        (const void *)(engine->cpu->thread_pointer + (uintptr_t)library_area_offset);
    if (area->processor >= 0)
        rseq_set_area(&engine->translator.rseq, area, arch_facts.rseq_signature);
}

void guest_bind(struct engine *engine)
{
    instance_bind(engine);
    find_rseq_area(engine);
    guest_of(engine)->activity = &engine_thread.activity;
    engine_thread.own = engine;
}

void guest_activate(struct engine *engine)
{
    engine->cpu->must_block = true;
    guest_of(engine)->knows_stack = false;
    arch_gate.active = engine->cpu;
    struct engine_activity *activity = &engine_thread.activity; /* which only this thread writes */
    atomic_store_explicit(&activity->starts, activity->starts + 1, memory_order_release);
    atomic_store_explicit(&activity->running, true, memory_order_release);
}

void guest_deactivate(struct engine *engine)
{
    if (!guest_is_active(engine))
        return;
    call_filter_run_hook(&guest_of(engine)->call_filter);
    rseq_disarm(&engine->translator.rseq, &engine->translator.cache);
    arch_gate.active = NULL;
    engine_thread.activity.running = false;
    handlers_thread_left();
}

void guest_note_memory_change(struct engine *engine, uintptr_t start, size_t length)
{
    struct originals *originals = &guest_of(engine)->originals;
    if (code_map_has_fixed(&engine->translator.map, start, start + length))
        originals_check_after_use(originals);
    if (!translator_note_memory_change(&engine->translator, start, length))
        return;
    originals_check_before_use(originals);
    code_generation++;
}

void guest_check_for_changes(struct engine *engine)
{
    uint64_t now = code_generation;
    engine->translator.is_stale |= guest_of(engine)->code_generation != now;
    guest_of(engine)->code_generation = now;
}
