#include "papillon/unwind/stack_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* Under the stack pointer, a function may keep data that no signal overwrites. */
enum { RED_ZONE = 128 };

/* A sandbox may refuse the system call and still allow the file. */
size_t stack_memory_fetch(int tid, uint64_t address, void *bytes, size_t size)
{
    ssize_t got = process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
                                   &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0);
    if (got < 0 && (errno == EPERM || errno == ENOSYS)) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/mem", tid);
        int descriptor = open(path, O_RDONLY | O_CLOEXEC);
        if (descriptor >= 0) {
            got = pread(descriptor, bytes, size, (off_t)address);
            close(descriptor);
        }
    }
    return got > 0 ? (size_t)got : 0;
}

void stack_memory_begin(struct stack_memory *memory, int tid, uint64_t start, const void *copy,
                        size_t size)
{
    memory->tid = tid;
    memory->start = start;
    memory->copy = copy;
    memory->copy_size = size;
    memory->has_left_copy = false;
    memory->window_size = 0;
}

static bool take_word(const void *bytes, size_t size, uint64_t offset, uint64_t *word)
{
    if (size < sizeof *word || offset > size - sizeof *word)
        return false;
    memcpy(word, (const char *)bytes + offset, sizeof *word);
    return true;
}

bool stack_memory_read(struct stack_memory *memory, uint64_t address, uint64_t *word)
{
    if (take_word(memory->copy, memory->copy_size, address - memory->start, word))
        return true;
    if (memory->copy && memory->start - address <= RED_ZONE && address != memory->start)
        return false;
    memory->has_left_copy = true;
    if (take_word(memory->window, memory->window_size, address - memory->window_start, word))
        return true;
    memory->window_start = address - address % RED_ZONE;
    memory->window_size =
        stack_memory_fetch(memory->tid, memory->window_start, memory->window, STACK_WINDOW_SIZE);
    return take_word(memory->window, memory->window_size, address - memory->window_start, word);
}
