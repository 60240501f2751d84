/* Writes a regular file whole or not at all. The text goes to a file beside it, which takes its
 * name only once it is on the disk. Until then that file has no name, or a hidden one where the
 * file system needs one, as NFS does.
 *
 * Functions return 0 or an errno. The caller keeps SIGXFSZ from ending the process. */
#ifndef UTIL_WHOLE_FILE_H
#define UTIL_WHOLE_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct whole_file {
    FILE *stream;
    int folder;
    char name[NAME_MAX + 1];
    char hidden[40];   /* its name in the folder before the commit, or "" */
    bool is_in_memory; /* since the folder takes no new file */
};

/* Follows the symbolic links at the end of `path`, to a file that need not exist. It stops at one
 * of /proc, which stands for an open descriptor. */
int whole_file_follow(const char *path, char target[PATH_MAX]);

/* `path` is relative to `directory`, as for openat, and is no symbolic link. An earlier file must
 * be writable, and passes on its owner and permissions. After success, the file is to be closed. */
int whole_file_open(struct whole_file *file, int directory, const char *path);

/* Brings all that was written to the disk, under the hidden name. */
int whole_file_seal(struct whole_file *file);

/* Gives a sealed file its name. Its stream may be written further. */
int whole_file_rename(struct whole_file *file);

/* Seals it, and replaces the earlier file. One that can be written but not replaced, as in a
 * read-only folder, is overwritten once there is room for all of the text. */
int whole_file_commit(struct whole_file *file);

/* Without a commit, it leaves nothing behind. */
void whole_file_close(struct whole_file *file);

#endif
