#include "util/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

enum { MOST_LINKS = 40, MOST_TRIES = 100, BUFFER_SIZE = 8192 };

#define ACCESS_LIST "system.posix_acl_access"

struct descriptor_path {
    char text[48];
};

/* The first thread may have ended, and /proc/self/fd with it. */
static struct descriptor_path path_of(int descriptor)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/thread-self/fd/%d", descriptor);
    return path;
}

static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

static int open_folder(int directory, const char *path)
{
    char folder[PATH_MAX] = ".";
    if (folder_length(path))
        snprintf(folder, sizeof folder, "%.*s", (int)folder_length(path), path);
    return openat(directory, folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool is_in_proc(const char *path)
{
    struct statfs system;
    int folder = open_folder(AT_FDCWD, path);
    if (folder < 0)
        return false;
    bool is_there = fstatfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    close(folder);
    return is_there;
}

int whole_file_follow(const char *path, char target[PATH_MAX])
{
    struct stat status;
    if (stat(path, &status) != 0 && errno != ENOENT) /* the kernel may forbid following a link */
        return errno;
    text_copy(target, PATH_MAX, path);
    for (int links = 0; links < MOST_LINKS; links++) {
        char next[PATH_MAX];
        ssize_t length = readlink(target, next, sizeof next);
        if (length <= 0 || is_in_proc(target))
            return 0;
        size_t kept = next[0] == '/' ? 0 : folder_length(target);
        if (kept + (size_t)length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(target + kept, next, (size_t)length);
        target[kept + (size_t)length] = '\0';
    }
    return ELOOP;
}

/* Links the `nameless` file, or makes one if that is negative. Returns its descriptor, or -1. */
static int take_hidden_name(struct whole_file *file, int nameless)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        snprintf(file->hidden, sizeof file->hidden, ".papillon-%x-%llx", (unsigned)getpid(),
                 (unsigned long long)clock_ns(CLOCK_REALTIME) + (unsigned)tries);
        int result = nameless < 0 ? openat(file->folder, file->hidden,
                                           O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                                  : linkat(AT_FDCWD, path_of(nameless).text, file->folder,
                                           file->hidden, AT_SYMLINK_FOLLOW);
        if (result >= 0)
            return nameless < 0 ? result : nameless;
        if (errno != EEXIST)
            break;
    }
    file->hidden[0] = '\0';
    return -1;
}

static int create_beside(struct whole_file *file)
{
    bool can_link = access(path_of(file->folder).text, F_OK) == 0;
    int nameless = can_link ? openat(file->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666) : -1;
    return nameless >= 0 ? nameless : take_hidden_name(file, -1);
}

/* As far as this user may. Another group gets no more than everybody had. */
static void inherit_permissions(const struct whole_file *file, int descriptor,
                                const struct stat *earlier)
{
    char path[sizeof(struct descriptor_path) + sizeof file->name], list[BUFFER_SIZE];
    mode_t mode = earlier->st_mode & ACCESSPERMS;
    if (fchown(descriptor, earlier->st_uid, earlier->st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, earlier->st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    snprintf(path, sizeof path, "%s/%s", path_of(file->folder).text, file->name);
    ssize_t size = getxattr(path, ACCESS_LIST, list, sizeof list);
    if (size > 0)
        fsetxattr(descriptor, ACCESS_LIST, list, (size_t)size, 0);
    else if (errno == ENODATA)
        fremovexattr(descriptor, ACCESS_LIST); /* the folder's default */
    fchmod(descriptor, mode);
}

/* The folder is read-only or sticky, or the file is a mount point, as in a container. */
static bool forbids_replacing(int error)
{
    return error == EACCES || error == EPERM || error == EROFS || error == EBUSY;
}

static int open_stream(struct whole_file *file)
{
    struct stat earlier;
    bool exists = fstatat(file->folder, file->name, &earlier, 0) == 0;
    if (exists && S_ISDIR(earlier.st_mode))
        return EISDIR;
    if (exists && faccessat(file->folder, file->name, W_OK, 0) != 0)
        return errno;
    int descriptor = create_beside(file);
    if ((file->is_in_memory = descriptor < 0 && exists && forbids_replacing(errno)))
        descriptor = memfd_create("papillon", MFD_CLOEXEC);
    if (descriptor < 0)
        return errno;
    if (exists)
        inherit_permissions(file, descriptor, &earlier);
    if ((file->stream = fdopen(descriptor, "w")))
        return 0;
    close(descriptor);
    return ENOMEM;
}

int whole_file_open(struct whole_file *file, int directory, const char *path)
{
    const char *name = path + folder_length(path);
    *file = (struct whole_file){.folder = -1};
    if (!*name)
        return *path ? EISDIR : ENOENT;
    if (strlen(name) > NAME_MAX)
        return ENAMETOOLONG;
    text_copy(file->name, sizeof file->name, name);
    file->folder = open_folder(directory, path);
    int error = file->folder < 0 ? errno : open_stream(file);
    if (error)
        whole_file_close(file);
    return error;
}

static int bring_to_disk(int descriptor)
{
    return fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
}

int whole_file_seal(struct whole_file *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return errno ? errno : EIO;
    if (file->is_in_memory)
        return 0;
    int error = bring_to_disk(fileno(file->stream));
    if (!error && !file->hidden[0] && take_hidden_name(file, fileno(file->stream)) < 0)
        error = errno;
    return error;
}

int whole_file_rename(struct whole_file *file)
{
    if (renameat(file->folder, file->hidden, file->folder, file->name) != 0)
        return errno;
    file->hidden[0] = '\0';
    return 0;
}

static int copy_bytes(int from, int to, off_t start, off_t end)
{
    char block[BUFFER_SIZE];
    while (start < end) {
        size_t size = end - start < BUFFER_SIZE ? (size_t)(end - start) : BUFFER_SIZE;
        ssize_t moved = TEMP_FAILURE_RETRY(pread(from, block, size, start));
        if (moved > 0)
            moved = TEMP_FAILURE_RETRY(pwrite(to, block, (size_t)moved, start));
        if (moved <= 0)
            return moved ? errno : EIO;
        start += moved;
    }
    return 0;
}

/* The part that needs new room goes first, since it can be taken back. */
static int overwrite(int from, int to)
{
    struct stat new, old;
    if (fstat(from, &new) != 0 || fstat(to, &old) != 0)
        return errno;
    off_t common = new.st_size < old.st_size ? new.st_size : old.st_size;
    int error = copy_bytes(from, to, common, new.st_size);
    if (!error)
        error = bring_to_disk(to);
    if (!error)
        error = copy_bytes(from, to, 0, common);
    if (ftruncate(to, error ? old.st_size : new.st_size) != 0 && !error)
        error = errno;
    return error ? error : bring_to_disk(to);
}

int whole_file_commit(struct whole_file *file)
{
    int error = whole_file_seal(file);
    if (error)
        return error;
    if (!file->is_in_memory && !forbids_replacing(error = whole_file_rename(file)))
        return error;
    /* With O_CREAT, the kernel applies fs.protected_regular. */
    int earlier =
        openat(file->folder, file->name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (earlier < 0)
        return errno;
    error = overwrite(fileno(file->stream), earlier);
    close(earlier);
    return error;
}

void whole_file_close(struct whole_file *file)
{
    if (file->stream) {
        __fpurge(file->stream);
        fclose(file->stream);
    }
    if (file->hidden[0])
        unlinkat(file->folder, file->hidden, 0);
    if (file->folder >= 0)
        close(file->folder);
    *file = (struct whole_file){.folder = -1};
}
