#include "base/own_io.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"

enum { CACHE_LINE = 64, IO_FILE_SIZE = 256 };

/* Accounts are used again and never freed, so that any thread may walk them without a lock. */
struct own_io_account {
    struct own_io_account *next;
    _Atomic bool is_open;
    _Atomic pid_t thread;
    alignas(CACHE_LINE) _Atomic long long figures[OWN_IO_FIGURES];
};

/* A call is in the kernel's figures before it is in the accounts. So calls share this lock, and
 * whoever compares the two for other threads has it alone. It is in a page that a fork wipes. */
struct turns {
    _Atomic int sharers;
    _Atomic bool is_wanted;
};

static struct {
    struct own_io_account *_Atomic accounts;
    _Atomic int open_count;
    struct turns *_Atomic turns;
} process;

static _Thread_local struct {
    bool is_in_section, is_measuring;
} thread __attribute__((tls_model("initial-exec")));

static void note(const long long gains[OWN_IO_FIGURES])
{
    if (!process.open_count || thread.is_measuring)
        return;
    pid_t self = (pid_t)syscall(SYS_gettid);
    for (struct own_io_account *account = process.accounts; account; account = account->next) {
        pid_t followed = account->thread;
        for (int i = 0; (followed == self || followed == OWN_IO_ALL_THREADS) && i < OWN_IO_FIGURES;
             i++)
            account->figures[i] += gains[i];
    }
}

void own_io_note_read(long result)
{
    note((long long[OWN_IO_FIGURES]){
        [OWN_IO_READ_BYTES] = result > 0 ? result : 0, [OWN_IO_READS] = 1});
}

void own_io_note_write(long result)
{
    note((long long[OWN_IO_FIGURES]){
        [OWN_IO_WRITTEN_BYTES] = result > 0 ? result : 0, [OWN_IO_WRITES] = 1});
}

/* The wait has an end, since the holder may be waiting for a lock that this thread has. */
static bool wait_a_little(int64_t *until_ns)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    *until_ns = *until_ns ? *until_ns : now + NS_PER_SECOND;
    sched_yield();
    return now < *until_ns;
}

static void share(struct turns *turns)
{
    int64_t until_ns = 0;
    turns->sharers++;
    for (bool may_wait = true; may_wait && turns->is_wanted; turns->sharers++) {
        turns->sharers--;
        may_wait = wait_a_little(&until_ns);
    }
}

static void take_alone(struct turns *turns)
{
    int64_t until_ns = 0;
    while (atomic_exchange(&turns->is_wanted, true) && wait_a_little(&until_ns))
        continue;
    while (turns->sharers && wait_a_little(&until_ns))
        continue;
}

/* A handler that read the events here would find the accounts behind the kernel. A fault must not
 * be blocked, or the kernel would end the process. */
static void enter(struct own_io_section *section, bool is_alone)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    section->hold = OWN_IO_IDLE;
    section->is_measured = false;
    if (!process.open_count || thread.is_in_section)
        return;
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &section->mask);
    thread.is_in_section = true;
    section->hold = is_alone ? OWN_IO_ALONE : OWN_IO_SHARED;
    (is_alone ? take_alone : share)(process.turns);
}

static void leave(const struct own_io_section *section)
{
    if (section->hold == OWN_IO_IDLE)
        return;
    if (section->hold == OWN_IO_ALONE)
        process.turns->is_wanted = false;
    else
        process.turns->sharers--;
    thread.is_in_section = false;
    pthread_sigmask(SIG_SETMASK, &section->mask, NULL);
}

static long read_plainly(int descriptor, void *to, size_t size, off_t offset)
{
    return syscall(offset == OWN_IO_NO_OFFSET ? SYS_read : SYS_pread64, descriptor, to, size,
                   offset);
}

/* Apart, so that a read with no account open needs no room on the stack. */
__attribute__((noinline)) static long read_and_note(int descriptor, void *to, size_t size,
                                                    off_t offset)
{
    struct own_io_section section;
    enter(&section, false);
    long result = read_plainly(descriptor, to, size, offset);
    int cause = errno;
    if (result >= 0 || (cause != EBADF && cause != ESPIPE)) /* those fail before they are counted */
        own_io_note_read(result);
    leave(&section);
    errno = cause;
    return result;
}

long own_io_read(int descriptor, void *to, size_t size, off_t offset)
{
    return (process.open_count ? read_and_note : read_plainly)(descriptor, to, size, offset);
}

/* The kernel's figures for this thread, with this very read. */
static bool measure(long long figures[OWN_IO_FIGURES])
{
    char text[IO_FILE_SIZE] = "", *at = text;
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    long length = read_plainly((int)file, text, sizeof text - 1, 0);
    syscall(SYS_close, file);
    own_io_note_read(length);
    figures[OWN_IO_NOTHING] = 0;
    for (int i = OWN_IO_READ_BYTES; at && i < OWN_IO_FIGURES; i++)
        figures[i] = (at = strchr(at, ':')) ? strtoll(at + 1, &at, 10) : 0;
    if (at) {
        figures[OWN_IO_READ_BYTES] += length;
        figures[OWN_IO_READS]++;
    }
    return at != NULL;
}

void own_io_begin(struct own_io_section *section)
{
    int cause = errno;
    enter(section, false);
    if (thread.is_in_section && !thread.is_measuring)
        thread.is_measuring = section->is_measured = measure(section->before);
    errno = cause;
}

void own_io_end(struct own_io_section *section)
{
    int cause = errno;
    long long gains[OWN_IO_FIGURES];
    bool is_known = section->is_measured && measure(gains);
    if (section->is_measured)
        thread.is_measuring = false;
    for (int i = 0; is_known && i < OWN_IO_FIGURES; i++)
        gains[i] -= section->before[i];
    if (is_known)
        note(gains);
    leave(section);
    errno = cause;
}

static bool make_turns(void)
{
    size_t size = (size_t)getpagesize();
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return false;
    madvise(page, size, MADV_WIPEONFORK);
    if (!atomic_compare_exchange_strong(&process.turns, &(struct turns *){NULL}, page))
        munmap(page, size);
    return true;
}

struct own_io_account *own_io_open(void)
{
    if (!process.turns && !make_turns())
        return NULL;
    struct own_io_account *account = process.accounts;
    while (account && atomic_exchange(&account->is_open, true))
        account = account->next;
    if (!account) {
        if (!(account = aligned_alloc(alignof(struct own_io_account), sizeof *account)))
            return NULL;
        *account = (struct own_io_account){.next = process.accounts, .is_open = true};
        while (!atomic_compare_exchange_weak(&process.accounts, &account->next, account))
            continue;
    }
    process.open_count++;
    return account;
}

void own_io_close(struct own_io_account *account)
{
    account->thread = 0;
    account->is_open = false;
    process.open_count--;
}

void own_io_follow(struct own_io_account *account, pid_t followed)
{
    account->thread = followed;
}

void own_io_settle(struct own_io_section *section, const struct own_io_account *account,
                   long long figures[OWN_IO_FIGURES])
{
    enter(section, account->thread != syscall(SYS_gettid));
    for (int i = 0; i < OWN_IO_FIGURES; i++)
        figures[i] = account->figures[i];
}
