#include "util/partial_call.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "util/text.h"

/* No call moves more. */
#define MOST_BYTES ((uint64_t)INT_MAX & ~(uint64_t)0xfff)

/* What a descriptor is. */
enum {
    ENDLESS = 1,  /* such as /dev/zero */
    WAITING = 2,  /* a pipe or a terminal that blocks */
    SOCKET = 4,   /* that blocks */
    STREAM = 8,   /* such a socket, with no boundaries in its data */
    ON_DISK = 16, /* a file or a folder */
};

enum { NONE = -1 };

/* Older kernel headers lack these. The number is the same on every processor. */
enum { IO_URING_ENTER = 426, IO_URING_WAITS = 1 };

/* The numbers after the form are those of arguments. */
static const struct transfer {
    long number, piece_number;
    enum { FLAT, VECTOR, MESSAGE } form;
    int descriptor, buffer, size, flags;
    unsigned kinds; /* of the descriptor, with which it natively goes on to the end */
} transfers[] = {
    {SYS_read, SYS_read, FLAT, 0, 1, 2, NONE, ENDLESS},
    {SYS_pread64, SYS_pread64, FLAT, 0, 1, 2, NONE, ENDLESS},
    {SYS_readv, SYS_read, VECTOR, 0, 1, 2, NONE, ENDLESS},
    {SYS_preadv, SYS_read, VECTOR, 0, 1, 2, NONE, ENDLESS},
    {SYS_preadv2, SYS_read, VECTOR, 0, 1, 2, NONE, ENDLESS},
    {SYS_getrandom, SYS_getrandom, FLAT, NONE, 0, 1, NONE, 0},
    {SYS_getdents64, SYS_getdents64, FLAT, 0, 1, 2, NONE, ON_DISK},
    {SYS_write, SYS_write, FLAT, 0, 1, 2, NONE, ENDLESS | WAITING | SOCKET},
    {SYS_writev, SYS_write, VECTOR, 0, 1, 2, NONE, ENDLESS | WAITING | SOCKET},
    {SYS_sendto, SYS_sendto, FLAT, 0, 1, 2, 3, SOCKET},
    {SYS_sendmsg, SYS_sendto, MESSAGE, 0, 1, NONE, 2, SOCKET},
    {SYS_recvfrom, SYS_recvfrom, FLAT, 0, 1, 2, 3, STREAM},
    {SYS_recvmsg, SYS_recvfrom, MESSAGE, 0, 1, NONE, 2, STREAM},
    {SYS_sendfile, SYS_sendfile, FLAT, 0, NONE, 3, NONE, SOCKET | ON_DISK | ENDLESS},
    {SYS_copy_file_range, SYS_copy_file_range, FLAT, 2, NONE, 4, NONE, ON_DISK},
};

static const struct transfer *find_transfer(long number)
{
    for (size_t i = 0; i < COUNT_OF(transfers); i++)
        if (transfers[i].number == number)
            return &transfers[i];
    return NULL;
}

static size_t read_file(int tid, const char *name, uint64_t offset, void *bytes, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? 0 : pread(file, bytes, size, (off_t)offset);
    if (file >= 0)
        close(file);
    return got > 0 ? (size_t)got : 0;
}

static long flags_of(int tid, int descriptor)
{
    char name[32], text[128] = "";
    snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    read_file(tid, name, 0, text, sizeof text - 1);
    const char *field = strstr(text, "flags:");
    return field ? strtol(field + strlen("flags:"), NULL, 8) : O_NONBLOCK;
}

static bool is_terminal(unsigned major)
{
    return major == TTY_MAJOR || major == TTYAUX_MAJOR ||
           major - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
}

/* The columns are Num, RefCount, Protocol, Flags, Type, St and Inode. */
static bool is_listed_as_unix_stream(int tid, ino_t inode)
{
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/net/unix", tid);
    FILE *table = fopen(path, "re");
    if (!table)
        return false;
    bool is_found = false;
    for (int type_at = 0, inode_at = 0; !is_found && fgets(line, sizeof line, table); inode_at = 0)
        is_found = sscanf(line, "%*s %*s %*s %*s %n%*s %*s %n", &type_at, &inode_at) == 0 &&
                   inode_at && strtoull(line + inode_at, NULL, 10) == inode &&
                   strtol(line + type_at, NULL, 16) == SOCK_STREAM;
    fclose(table);
    return is_found;
}

/* Before Linux 5.15, Unix sockets of all types have one protocol. */
static bool is_stream(int tid, const char *path, ino_t inode)
{
    char protocol[32] = "";
    return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) > 0 &&
           (strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0 ||
            (strcmp(protocol, "UNIX") == 0 && is_listed_as_unix_stream(tid, inode)));
}

/* STREAM may take long to tell, and is given only if it is `wanted`. */
static unsigned kind_of_descriptor(int tid, int descriptor, unsigned wanted)
{
    char path[64];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, descriptor);
    if (stat(path, &file) != 0)
        return 0;
    if (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode))
        return ON_DISK;
    if (S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR)
        return minor(file.st_rdev) <= 9 ? ENDLESS : 0; /* up to urandom; kmsg has records */
    if (flags_of(tid, descriptor) & O_NONBLOCK)
        return 0;
    if (S_ISSOCK(file.st_mode))
        return SOCKET | ((wanted & STREAM) && is_stream(tid, path, file.st_ino) ? STREAM : 0);
    return S_ISFIFO(file.st_mode) || (S_ISCHR(file.st_mode) && is_terminal(major(file.st_rdev)))
               ? WAITING
               : 0;
}

/* The rest of the part in which byte number `done` lies; it is empty after the last. */
static struct iovec find_part(int tid, uint64_t vector, uint64_t count, uint64_t done)
{
    struct iovec parts[IOV_MAX];
    size_t size = (count < IOV_MAX ? count : IOV_MAX) * sizeof *parts;
    size = read_file(tid, "mem", vector, parts, size);
    for (size_t i = 0; i < size / sizeof *parts; done -= parts[i++].iov_len)
        if (done < parts[i].iov_len)
            return (struct iovec){(char *)parts[i].iov_base + done, parts[i].iov_len - done};
    return (struct iovec){0};
}

static struct iovec find_rest(int tid, const struct transfer *transfer, const uint64_t *arguments,
                              uint64_t done)
{
    struct msghdr message;
    uint64_t buffer = transfer->buffer == NONE ? 0 : arguments[transfer->buffer];
    if (transfer->form == FLAT)
        return (struct iovec){(void *)(uintptr_t)(buffer + done),
                              arguments[transfer->size] > done ? arguments[transfer->size] - done
                                                               : 0};
    if (transfer->form == VECTOR)
        return find_part(tid, buffer, arguments[transfer->size], done);
    /* Descriptors that arrive with a message end it early. */
    if (read_file(tid, "mem", buffer, &message, sizeof message) != sizeof message ||
        (transfer->number == SYS_recvmsg && message.msg_controllen))
        return (struct iovec){0};
    return find_part(tid, (uintptr_t)message.msg_iov, message.msg_iovlen, done);
}

/* It has submitted its requests, and gives their number even if its wait for the answers is cut
 * short. */
static bool is_submission_with_wait(const struct partial_call *call)
{
    return call->number == IO_URING_ENTER && (uint32_t)call->arguments[2] > 0 &&
           (call->arguments[3] & IO_URING_WAITS) && call->result == (int)call->arguments[1];
}

bool partial_call_next_piece(int tid, const struct partial_call *whole, uint64_t done,
                             struct partial_call *piece)
{
    const struct transfer *transfer = find_transfer(whole->number);
    if (is_submission_with_wait(whole)) {
        *piece = *whole;
        piece->arguments[1] = 0;
        return true;
    }
    if (!transfer || done >= MOST_BYTES)
        return false;
    struct iovec rest = find_rest(tid, transfer, whole->arguments, done);
    uint64_t size = rest.iov_len < MOST_BYTES - done ? rest.iov_len : MOST_BYTES - done;
    uint64_t flags = transfer->flags == NONE ? 0 : whole->arguments[transfer->flags];
    *piece = (struct partial_call){
        .number = transfer->piece_number,
        .arguments = {whole->arguments[0], (uintptr_t)rest.iov_base, size, flags}};
    if (transfer->form == FLAT && transfer->flags == NONE) {
        *piece = *whole;
        piece->arguments[transfer->size] = size;
        if (transfer->buffer != NONE)
            piece->arguments[transfer->buffer] = (uintptr_t)rest.iov_base;
    }
    return size;
}

static bool flags_allow(const struct transfer *transfer, const struct partial_call *call)
{
    uint64_t flags = transfer->flags == NONE ? 0 : (uint32_t)call->arguments[transfer->flags];
    return transfer->kinds == STREAM
               ? (flags & MSG_WAITALL) && !(flags & ~(uint64_t)(MSG_WAITALL | MSG_CMSG_CLOEXEC))
               : !(flags & ~(uint64_t)(MSG_NOSIGNAL | MSG_MORE));
}

bool partial_call_is_cut_short(int tid, const struct partial_call *call)
{
    const struct transfer *transfer = find_transfer(call->number);
    struct partial_call piece;
    if (is_submission_with_wait(call))
        return call->result > 0;
    return transfer && call->result > 0 && flags_allow(transfer, call) &&
           partial_call_next_piece(tid, call, (uint64_t)call->result, &piece) &&
           (transfer->descriptor == NONE ||
            (kind_of_descriptor(tid, (int)call->arguments[transfer->descriptor], transfer->kinds) &
             transfer->kinds));
}

bool partial_call_has_parts(const struct partial_call *whole)
{
    const struct transfer *transfer = find_transfer(whole->number);
    return transfer && transfer->form != FLAT;
}
