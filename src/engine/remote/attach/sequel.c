#include "engine/remote/attach/sequel.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "engine/remote/attach/inspect.h"
#include "util/clock.h"
#include "util/partial_call.h"
#include "util/text.h"

/* The parts take no more of the stack than a signal's frame would. */
enum { ROOM_FOR_CODE = 96, MOST_PARTS = 128 };

static size_t code_size(void)
{
    return (size_t)(processor_sequel_end - processor_sequel);
}

static bool note_vdso(const struct maps_entry *entry, const char *line, void *end)
{
    (void)line;
    if (strcmp(entry->path, "[vdso]") == 0)
        *(uintptr_t *)end = entry->end;
    return !*(uintptr_t *)end;
}

uintptr_t sequel_find_place(const struct hold *hold)
{
    static const uint8_t padding[ROOM_FOR_CODE];
    uint8_t found[2 * ROOM_FOR_CODE];
    uintptr_t end = 0;
    inspect_each_mapping(hold->threads->tid, note_vdso, &end);
    const uint8_t *place = found + ROOM_FOR_CODE;
    bool is_free = end && inspect_peek(hold->memory, end - sizeof found, found, sizeof found) &&
                   memcmp(found, padding, sizeof padding) == 0 &&
                   (memcmp(place, padding, sizeof padding) == 0 ||
                    memcmp(place, processor_sequel, code_size()) == 0);
    return is_free ? end - ROOM_FOR_CODE : 0;
}

struct sequel {
    struct system_call call;
    uint64_t done;
    int pointing_argument; /* that is to point at `data`, if that has a size */
    size_t size;
    union {
        struct timespec timeout;
        struct {
            struct msghdr message;
            struct iovec parts[MOST_PARTS];
        };
    } data;
};

/* ---- Timeouts ---- */

static const struct timed_call {
    long number;
    int argument;
    bool is_in_ms; /* and not a pointer to a struct timespec */
} timed_calls[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, 3, true},
#endif
    {SYS_epoll_pwait, 3, true}, {441 /* epoll_pwait2 */, 3, false}, {SYS_rt_sigtimedwait, 2, false},
    {SYS_semtimedop, 3, false}, {SYS_io_getevents, 4, false},       {SYS_io_pgetevents, 4, false},
};

static bool shorten_timeout(const struct hold *hold, const struct held *thread,
                            struct sequel *sequel)
{
    const struct timed_call *timed = timed_calls;
    while (timed < timed_calls + COUNT_OF(timed_calls) && timed->number != sequel->call.number)
        timed++;
    if (timed == timed_calls + COUNT_OF(timed_calls))
        return false;
    uint64_t *argument = &sequel->call.arguments[timed->argument];
    struct timespec *left = &sequel->data.timeout;
    if (timed->is_in_ms ? (int)*argument <= 0
                        : !*argument || !inspect_peek(hold->memory, *argument, left, sizeof *left))
        return false;
    int64_t slept_ns = sleep_length_ns(&thread->sleep);
    if (timed->is_in_ms) {
        int64_t left_ms = (int)*argument - slept_ns / NS_PER_MS;
        *argument = left_ms > 0 ? (uint64_t)left_ms : 0;
        return slept_ns >= NS_PER_MS;
    }
    bool borrows = left->tv_nsec < slept_ns % NS_PER_SECOND;
    left->tv_nsec += (borrows ? NS_PER_SECOND : 0) - slept_ns % NS_PER_SECOND;
    left->tv_sec -= slept_ns / NS_PER_SECOND + borrows;
    if (left->tv_sec < 0)
        *left = (struct timespec){0};
    sequel->pointing_argument = timed->argument;
    sequel->size = sizeof *left;
    return slept_ns >= NS_PER_MS;
}

/* ---- Transfers ---- */

/* Several pieces become one call again. */
static void join_pieces(struct sequel *sequel, size_t count)
{
    uint64_t *arguments = sequel->call.arguments;
    long number = sequel->call.number;
    bool is_message = number == SYS_sendto || number == SYS_recvfrom;
    sequel->call.number = number == SYS_sendto     ? SYS_sendmsg
                          : number == SYS_recvfrom ? SYS_recvmsg
                          : number == SYS_read     ? SYS_readv
                                                   : SYS_writev;
    arguments[2] = is_message ? arguments[3] : count;
    sequel->data.message.msg_iovlen = is_message ? count : 0;
    sequel->pointing_argument = 1;
    sequel->size = sizeof sequel->data.message + count * sizeof *sequel->data.parts;
}

static bool move_the_rest(const struct held *thread, struct sequel *sequel)
{
    struct partial_call whole = {.number = sequel->call.number,
                                 .result = processor_result(&thread->registers)},
                        piece;
    memcpy(whole.arguments, sequel->call.arguments, sizeof whole.arguments);
    if (!partial_call_is_cut_short(thread->tid, &whole))
        return false;
    size_t count = 0;
    sequel->done = (uint64_t)whole.result;
    bool has_parts = partial_call_has_parts(&whole);
    for (uint64_t done = sequel->done; count < (has_parts ? MOST_PARTS : 1) &&
                                       partial_call_next_piece(thread->tid, &whole, done, &piece);
         done += piece.arguments[2]) {
        sequel->call.number = piece.number;
        memcpy(sequel->call.arguments, piece.arguments, sizeof piece.arguments);
        sequel->data.parts[count++] =
            (struct iovec){(void *)piece.arguments[1], piece.arguments[2]};
    }
    if (count > 1)
        join_pieces(sequel, count);
    return count;
}

/* ---- Arranging it ---- */

/* A message comes before its parts, and a plain vector's parts have none. */
static uintptr_t point_at_data(struct sequel *sequel, uintptr_t address)
{
    uintptr_t parts = address + sizeof sequel->data.message;
    if (!sequel->done)
        return address;
    sequel->data.message.msg_iov = (struct iovec *)parts;
    return sequel->data.message.msg_iovlen ? address : parts;
}

void sequel_arrange(const struct hold *hold, uintptr_t place, struct held *thread)
{
    struct sequel sequel = {0};
    struct user_regs_struct registers = thread->registers;
    bool is_needed = place && thread->is_interrupted &&
                     processor_last_call(&registers, &sequel.call) &&
                     (processor_will_restart(&registers) ? shorten_timeout(hold, thread, &sequel)
                                                         : move_the_rest(thread, &sequel));
    thread->is_interrupted = false;
    if (!is_needed || !inspect_poke(hold->memory, place, processor_sequel, code_size()))
        return;
    uintptr_t data =
        processor_begin_sequel(hold->memory, &registers, place, sequel.done, sequel.size);
    if (!data)
        return;
    if (sequel.size) {
        sequel.call.arguments[sequel.pointing_argument] = point_at_data(&sequel, data);
        inspect_poke(hold->memory, data, &sequel.data, sequel.size);
    }
    processor_set_sequel_call(&registers, &sequel.call);
    thread->registers = registers;
}
