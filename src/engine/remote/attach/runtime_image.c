#include "engine/remote/attach/runtime_image.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/remote/attach/inspect.h"
#include "engine/system.h"
#include "util/elf.h"

enum { IDENTIFYING_BYTES = LANDMARKS_AT + sizeof(struct landmarks) };

static const struct landmarks *landmarks_of(const struct runtime_image *image)
{
    return (const struct landmarks *)(image->file + LANDMARKS_AT);
}

static size_t offset_of(const struct runtime_image *image, enum landmark landmark)
{
    const int32_t *distance = &landmarks_of(image)->distances[landmark];
    return (size_t)((const uint8_t *)distance - image->file + *distance);
}

uintptr_t runtime_image_landmark(const struct runtime_image *image, enum landmark landmark)
{
    return image->start + offset_of(image, landmark);
}

bool runtime_image_open(struct runtime_image *image, const char *path, struct refusal *refusal)
{
    struct stat status = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    void *bytes = file >= 0 && fstat(file, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;
    int error = errno;
    if (file >= 0)
        close(file);
    if (bytes == MAP_FAILED)
        return refusal_set(refusal, REFUSAL_UNFIT, "Papillon's runtime, %s, cannot be read: %s",
                           path, strerror(error));
    *image = (struct runtime_image){bytes, (size_t)status.st_size, .start = 0};
    ElfW(Phdr) data;
    if (image->file_size > IDENTIFYING_BYTES && landmarks_of(image)->mark == LANDMARKS_MARK &&
        elf_read_segment(elf_segment_table((struct elf_bytes){bytes, image->file_size}), 1,
                         &data) &&
        data.p_offset + data.p_filesz <= image->file_size) {
        image->text_size = data.p_offset;
        image->loaded_size = data.p_offset + data.p_filesz;
        return true;
    }
    runtime_image_close(image);
    return refusal_set(refusal, REFUSAL_UNFIT, "%s is not this version of Papillon's runtime",
                       path);
}

void runtime_image_close(struct runtime_image *image)
{
    munmap((void *)image->file, image->file_size);
}

/* ---- In the process ---- */

struct search {
    struct runtime_image *image;
    int memory;
};

static bool note_mapping(const struct maps_entry *entry, const char *line, void *context)
{
    (void)line;
    const struct search *search = context;
    struct runtime_image *image = search->image;
    uint8_t start[IDENTIFYING_BYTES];
    struct shared shared;
    struct shared_header *header;
    uint32_t reader = 0;
    if (!entry->is_executable || entry->is_writable || entry->offset ||
        !inspect_peek(search->memory, entry->start, start, sizeof start) ||
        memcmp(start, image->file, sizeof start) != 0 ||
        !inspect_peek(search->memory, entry->start + offset_of(image, LANDMARK_SHARED), &shared,
                      sizeof shared) ||
        !(header = shared.header))
        return true;
    uint8_t is_over = 0;
    inspect_peek(search->memory, (uintptr_t)&header->is_over, &is_over, sizeof is_over);
    inspect_peek(search->memory, (uintptr_t)&header->reader.word, &reader, sizeof reader);
    image->start = entry->start;
    image->key = shared.key;
    image->is_over = is_over || (reader & FUTEX_OWNER_DIED);
    return false;
}

void runtime_image_find(struct runtime_image *image, int tid, int memory)
{
    image->start = 0;
    inspect_each_mapping(tid, note_mapping, &(struct search){image, memory});
}

bool runtime_image_map(struct runtime_image *image, struct hold *hold)
{
    uintptr_t scatter = (uintptr_t)clock_ns(CLOCK_MONOTONIC) * SMALLEST_PAGE;
    uintptr_t place = processor_facts.image_region + scatter % processor_facts.image_region_size;
    long result = hold_call(
        hold, (struct system_call){SYS_mmap,
                                   {place, offset_of(image, LANDMARK_LIMIT), PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, OWN_CALL_MARK | UINT32_MAX}});
    image->start = result < 0 ? 0 : (uintptr_t)result;
    if (image->start && !inspect_poke(hold->memory, image->start, image->file, image->loaded_size))
        result = -errno;
    if (result >= 0)
        result =
            hold_call(hold, (struct system_call){SYS_mprotect,
                                                 {image->start, image->text_size,
                                                  PROT_READ | PROT_EXEC, 0, 0, OWN_CALL_MARK}});
    if (result >= 0)
        return true;
    if (image->start)
        runtime_image_unmap(image, hold);
    return refusal_set(hold->refusal, REFUSAL_UNFIT, "process %d cannot map the runtime: %s; %s",
                       hold->pid, strerror((int)-result),
                       result == -ENOMEM || result == -EAGAIN
                           ? "raise its limits on memory"
                           : "it must be allowed to make memory executable");
}

void runtime_image_unmap(struct runtime_image *image, struct hold *hold)
{
    hold_call(hold, (struct system_call){
                        SYS_munmap,
                        {image->start, offset_of(image, LANDMARK_LIMIT), 0, 0, 0, OWN_CALL_MARK}});
    image->start = 0;
}

bool runtime_image_ask(const struct runtime_image *image, struct hold *hold, struct held *thread,
                       struct request *request)
{
    uintptr_t place = runtime_image_landmark(image, LANDMARK_REQUEST);
    size_t head = offsetof(struct request, text);
    if (!inspect_poke(hold->memory, place, request, head + strlen(request->text) + 1) ||
        !hold_run(hold, thread, runtime_image_landmark(image, LANDMARK_SERVE),
                  runtime_image_landmark(image, LANDMARK_SERVED)) ||
        !inspect_peek(hold->memory, place, request, head))
        return refusal_set(hold->refusal, REFUSAL_GONE, "process %d has ended", hold->pid);
    return !*request->failure ||
           refusal_set(hold->refusal, REFUSAL_UNFIT, "the engine cannot run process %d: %.*s",
                       hold->pid, (int)sizeof request->failure, request->failure);
}

/* ---- Its threads ---- */

static bool is_between(const struct runtime_image *image, uintptr_t address, uintptr_t start,
                       enum landmark end)
{
    return image->start && address >= start && address < runtime_image_landmark(image, end);
}

uintptr_t runtime_image_engine(const struct runtime_image *image, int memory,
                               const struct held *thread)
{
    uintptr_t cpu = processor_engine(memory, &thread->registers), dispatcher = 0;
    if (cpu)
        inspect_peek(memory, cpu + offsetof(struct cpu, hooks.dispatch), &dispatcher,
                     sizeof dispatcher);
    return is_between(image, dispatcher, image->start, LANDMARK_LIMIT) ? cpu : 0;
}

void runtime_image_await(const struct runtime_image *image, int memory, bool is_awaited)
{
    if (image->start)
        inspect_poke(memory, runtime_image_landmark(image, LANDMARK_IS_AWAITED), &is_awaited,
                     sizeof is_awaited);
}

static bool is_in_stretch(const struct runtime_image *image, uintptr_t pc, enum landmark start)
{
    return is_between(image, pc, runtime_image_landmark(image, start), start + 1);
}

/* On the way out, a blocked thread has not got the application's signal mask yet. */
static bool is_back_with_application(const struct runtime_image *image, int memory,
                                     uintptr_t address, const struct cpu *cpu,
                                     const struct held *thread)
{
    const uint64_t unblockable = 1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1);
    return is_in_stretch(image, processor_pc(&thread->registers), LANDMARK_WAY_OUT) &&
           !is_between(image, processor_resumption(memory, address), image->start,
                       LANDMARK_LIMIT) &&
           (!cpu->is_blocked || thread->signal_mask == (cpu->signal_mask & ~unblockable));
}

bool runtime_image_catch(const struct runtime_image *image, int memory, const struct held *thread)
{
    uintptr_t pc = processor_pc(&thread->registers);
    uintptr_t address = runtime_image_engine(image, memory, thread);
    struct cpu cpu = {0};
    if (address)
        inspect_peek(memory, address, &cpu, sizeof cpu);
    if (!cpu.is_dispatching && (!is_between(image, pc, image->start, LANDMARK_LIMIT) ||
                                is_in_stretch(image, pc, LANDMARK_WAY_IN) ||
                                is_back_with_application(image, memory, address, &cpu, thread)))
        return true;
    runtime_image_await(image, memory, true);
    /* It is too late to see that, but can still be made to set the mask that it has. */
    if (cpu.is_dispatching && cpu.is_resuming && !cpu.is_blocked) {
        inspect_poke(memory, address + offsetof(struct cpu, signal_mask), &thread->signal_mask,
                     sizeof thread->signal_mask);
        inspect_poke(memory, address + offsetof(struct cpu, is_blocked), &(bool){true},
                     sizeof(bool));
    }
    return false;
}
