#include "regions/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lock.h"
#include "base/process_mark.h"
#include "util/keepers.h"
#include "util/text.h"

/* Chunks grow with the journal, since each takes one of the process's limited mappings. */
enum { SMALLEST_CHUNK = 64 * 1024, PARTS_PER_CHUNK = 4 };

enum { ADVICE_POPULATE_WRITE = 23 }; /* which old headers lack */

#define LARGEST_FILE       ((rlim_t)1 << 40)
#define LARGEST_NAMED_FILE ((rlim_t)1 << 30)
#define PLENTY_OF_ROOM     (1ULL << 30)

/* Under LOCK_JOURNAL. */
static struct journal {
    struct journal_head *head; /* NULL if there is no file */
    /* The page of the file after the last chunk. Stretching its mapping gives the next chunk, so no
     * descriptor need stay open. */
    char *spare_page;
    size_t spare_offset, file_size;
    char *next, *end; /* of the last chunk */
    size_t total;
    struct journal_head plain_head; /* in place of the file's */
    char path[KEEPERS_PATH_SIZE];   /* empty unless the file has a name */
} journal;

static struct journal_head *own_head(void)
{
    return journal.head ? journal.head : &journal.plain_head;
}

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

static size_t whole_pages(size_t size)
{
    return (size + page_size() - 1) / page_size() * page_size();
}

/* A write would do this too, but count as a page fault of the region around it, and raise SIGBUS if
 * there were no memory. Linux before 5.14 lacks the advice, but fetches the page of a futex that
 * processes may share. */
static bool make_present(char *start, size_t size)
{
    char *page = start - (uintptr_t)start % page_size(), *end = start + size;
    if (madvise(page, (size_t)(end - page), ADVICE_POPULATE_WRITE) == 0)
        return true;
    for (; page < end; page += page_size())
        if (syscall(SYS_futex, page, FUTEX_WAKE, 0, NULL, NULL, 0) < 0)
            return false;
    return true;
}

static bool map_head(int file, size_t file_size)
{
    size_t head_size = whole_pages(sizeof *journal.head), size = head_size + page_size();
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED)
        return false;
    if (madvise(start, size, MADV_DONTFORK) != 0 || !make_present(start, head_size)) {
        munmap(start, size);
        return false;
    }
    journal = (struct journal){.head = (void *)start,
                               .spare_page = start + head_size,
                               .spare_offset = head_size,
                               .file_size = file_size};
    return true;
}

/* The lock comes first, so a file that has a size and no lock is a dead process's. */
static bool take_file(int file, rlim_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        size = limit.rlim_cur;
    errno = EFBIG;
    return size >= whole_pages(sizeof *journal.head) + SMALLEST_CHUNK &&
           flock(file, LOCK_EX) == 0 && ftruncate(file, (off_t)size) == 0 && map_head(file, size);
}

int journal_share(void)
{
    int file = memfd_create("papillon-regions", MFD_CLOEXEC);
    if (file < 0)
        return -1;
    char path[64];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", file);
    int reopened = take_file(file, LARGEST_FILE) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    file_close(file);
    return reopened;
}

/* A file with a name takes room that the program may need, and a container has only 64 MB. So all
 * such files together stay within its first eighth, or its first half if the rest is plenty. */
static bool has_room(const char *path, size_t size)
{
    struct statfs system;
    if (statfs(path, &system) != 0 || system.f_type != TMPFS_MAGIC)
        return false;
    unsigned long long block = (unsigned long long)system.f_bsize, all = system.f_blocks * block;
    unsigned long long spared = all / 2 >= PLENTY_OF_ROOM ? all / 2 : all - all / 8;
    return system.f_bavail * block >= spared + size;
}

bool journal_leave_at(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    if (has_room(path, SMALLEST_CHUNK) && take_file(file, LARGEST_NAMED_FILE))
        text_copy(journal.path, sizeof journal.path, path);
    else
        unlinkat(AT_FDCWD, path, 0);
    close(file);
    return *journal.path != '\0';
}

void journal_remove_name(void)
{
    if (*journal.path)
        unlinkat(AT_FDCWD, journal.path, 0);
}

const struct journal_head *journal_own_head(void)
{
    return own_head();
}

void journal_set_root(void *root)
{
    own_head()->root = root;
}

static void list_chunk(char *address, size_t offset, size_t size)
{
    struct journal_head *head = own_head();
    if (head->chunk_count == JOURNAL_MOST_CHUNKS)
        return;
    head->chunks[head->chunk_count].address = address;
    head->chunks[head->chunk_count].offset = offset;
    head->chunks[head->chunk_count].size = size;
    head->chunk_count++;
}

static char *map_shared_chunk(size_t size)
{
    if (!journal.head || journal.spare_offset + size > journal.file_size ||
        (*journal.path && !has_room(journal.path, size)))
        return MAP_FAILED;
    char *chunk = mremap(journal.spare_page, page_size(), size + page_size(), MREMAP_MAYMOVE);
    if (chunk == MAP_FAILED)
        return chunk;
    list_chunk(chunk, journal.spare_offset, size);
    journal.spare_page = chunk + size;
    journal.spare_offset += size;
    return chunk;
}

/* Without a mark, a child that no handler has told of its fork could not know to keep away. A file
 * with a name is of no more use to a reader. */
static char *map_private_chunk(size_t size)
{
    journal_remove_name();
    char *chunk = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED)
        return chunk;
    if (process_mark_get())
        madvise(chunk, size, MADV_DONTFORK);
    list_chunk(chunk, 0, size);
    return chunk;
}

static bool add_chunk(size_t least)
{
    size_t size = journal.total / PARTS_PER_CHUNK;
    size = size > SMALLEST_CHUNK ? size : SMALLEST_CHUNK;
    size = whole_pages(size > least ? size : least);
    char *chunk = map_shared_chunk(size);
    if (chunk == MAP_FAILED && (chunk = map_private_chunk(size)) == MAP_FAILED)
        return false;
    journal.next = chunk;
    journal.end = chunk + size;
    journal.total += size;
    return true;
}

static char *take_block(size_t size)
{
    lock_take(LOCK_JOURNAL);
    char *block =
        size <= (size_t)(journal.end - journal.next) || add_chunk(size) ? journal.next : NULL;
    if (block)
        journal.next += size;
    lock_release(LOCK_JOURNAL);
    return block && make_present(block, size) ? block : NULL;
}

/* Others may fill the file system that a file with a name is in. */
static char *take_block_outside_file(size_t size)
{
    lock_take(LOCK_JOURNAL);
    journal.file_size = 0;
    journal.next = journal.end;
    lock_release(LOCK_JOURNAL);
    return take_block(size);
}

void *journal_take(size_t size)
{
    int earlier_errno = errno;
    char *block = take_block(size);
    if (!block && *journal.path)
        block = take_block_outside_file(size);
    if (block)
        errno = earlier_errno;
    return block;
}

void journal_forget(void)
{
    journal = (struct journal){0};
}
