/* The kernel counts the library's reading and writing as the program's. This keeps account of it,
 * for the events that must leave it out. While no account is open it costs nothing. All but
 * own_io_open may run in a signal handler. */
#ifndef BASE_OWN_IO_H
#define BASE_OWN_IO_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* In the order of the lines of /proc/PID/io. */
enum own_io_figure {
    OWN_IO_NOTHING,
    OWN_IO_READ_BYTES,
    OWN_IO_WRITTEN_BYTES,
    OWN_IO_READS,
    OWN_IO_WRITES,
    OWN_IO_FIGURES
};

/* ---- For code that reads or writes ---- */

enum { OWN_IO_NO_OFFSET = -1 };

/* As pread, or as read with OWN_IO_NO_OFFSET, but no point of thread cancellation. The file must be
 * one that does not keep a reader waiting. */
long own_io_read(int descriptor, void *to, size_t size, off_t offset);

/* For one call that has been made otherwise, and gave `result`. */
void own_io_note_read(long result);
void own_io_note_write(long result);

/* The thread's signals wait during a section. Sections may nest. */
struct own_io_section {
    enum { OWN_IO_IDLE, OWN_IO_SHARED, OWN_IO_ALONE } hold;
    sigset_t mask;
    bool is_measured;
    long long before[OWN_IO_FIGURES];
};

/* All that the thread reads and writes between these is the library's, as in stdio or dlopen. */
void own_io_begin(struct own_io_section *section);
void own_io_end(struct own_io_section *section);

/* ---- For the events ---- */

enum { OWN_IO_ALL_THREADS = -1 };

struct own_io_account;

/* NULL if there is no memory. */
struct own_io_account *own_io_open(void);
void own_io_close(struct own_io_account *account);

/* From now on it gains what that thread does, or OWN_IO_ALL_THREADS. */
void own_io_follow(struct own_io_account *account, pid_t followed);

/* Begins a section in which the kernel's figures hold just what `figures` says of the library's,
 * up to the section's own first read. */
void own_io_settle(struct own_io_section *section, const struct own_io_account *account,
                   long long figures[OWN_IO_FIGURES]);

#endif
