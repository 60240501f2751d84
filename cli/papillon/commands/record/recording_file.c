#include "papillon/commands/record/recording_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "papillon/render/output.h"
#include "papillon/results/rank_files.h"
#include "util/whole_file.h"

#define PART_SUFFIX ".part"

enum { MOST_TRIES = 100 };

static struct {
    const char *path;
    char target[PATH_MAX]; /* past any symbolic links; "" for a stream */
    const char *backup;    /* if there is an earlier recording */
    pid_t owner;
    FILE *claimed; /* what had the name, locked */
    bool is_made_here, has_started, has_name, has_streamed;
    struct whole_file successor; /* of an earlier recording */
    FILE *stream;                /* the successor's, or the claimed file if that was empty */
    off_t stored;                /* bytes of whole lines */
    FILE *memory;
    struct recording_fate fate;
} file;

static bool has_the_name(FILE *stream)
{
    struct stat named, own;
    return stat(file.target, &named) == 0 && fstat(fileno(stream), &own) == 0 &&
           named.st_dev == own.st_dev && named.st_ino == own.st_ino;
}

static off_t size_of(FILE *stream)
{
    struct stat status;
    return fstat(fileno(stream), &status) == 0 ? status.st_size : -1;
}

/* Where the file system has no locks, a later recording takes this one for its backup. */
static bool is_locked_by_another(FILE *stream)
{
    return flock(fileno(stream), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static bool try_to_claim(void)
{
    int descriptor = open(file.target, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (!(file.is_made_here = descriptor >= 0) && errno == EEXIST)
        descriptor = open(file.target, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0 || !(file.claimed = fdopen(descriptor, "w")))
        tool_fail("cannot write %s: %s", file.path, strerror(errno));
    if (!is_locked_by_another(file.claimed) && has_the_name(file.claimed))
        return true;
    bool is_in_use = has_the_name(file.claimed);
    fclose(file.claimed);
    if (is_in_use)
        tool_fail("another recording is being written to %s; choose another name with -o",
                  file.path);
    return false;
}

/* Leaves the name as it was found. */
static void withdraw(void)
{
    whole_file_close(&file.successor);
    if (file.backup) {
        if (file.has_name && rename(file.backup, file.target) == 0)
            file.fate.backup = NULL;
    } else if (file.has_name && (file.is_made_here || truncate(file.target, 0) != 0)) {
        unlink(file.target);
    }
    file.has_name = false;
}

static void withdraw_unless_started(void)
{
    if (!file.has_started && getpid() == file.owner)
        withdraw();
}

/* In a sticky directory such as /tmp, only an owner may. */
static bool may_rename_earlier(void)
{
    struct stat folder, earlier;
    uid_t user = geteuid();
    return !file.successor.is_in_memory && fstat(file.successor.folder, &folder) == 0 &&
           fstat(fileno(file.claimed), &earlier) == 0 &&
           (!(folder.st_mode & S_ISVTX) || !user || user == folder.st_uid ||
            user == earlier.st_uid);
}

static void prepare_successor(void)
{
    file.backup = tool_print("%s" RANK_FILES_BACKUP, file.target);
    int error = whole_file_open(&file.successor, AT_FDCWD, file.target);
    if (!error && !may_rename_earlier())
        tool_fail("cannot keep the earlier %s as a backup, since its directory forbids that; "
                  "empty the file, or choose another name with -o",
                  file.path);
    if (error)
        tool_fail("cannot write %s: %s", file.path, strerror(error));
    struct stat status;
    error = lstat(file.backup, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? EISDIR : ENOENT;
    if (error != ENOENT)
        tool_fail("cannot keep the earlier recording as %s: %s", file.backup, strerror(error));
    file.stream = file.successor.stream;
    flock(fileno(file.stream), LOCK_EX | LOCK_NB);
}

void recording_file_claim(const char *path)
{
    file.path = path;
    file.successor.folder = -1;
    if (output_is_stream(path))
        return;
    int error = whole_file_follow(path, file.target);
    if (error)
        tool_fail("cannot write %s: %s", path, strerror(error));
    for (int tries = 1; !try_to_claim(); tries++)
        if (tries == MOST_TRIES)
            tool_fail("cannot write %s: other processes keep replacing it", path);
    file.owner = getpid();
    atexit(withdraw_unless_started);
    if ((file.has_name = size_of(file.claimed) == 0))
        file.stream = file.claimed;
    else
        prepare_successor();
}

static bool read_back(void)
{
    char block[BUFSIZ];
    if (!file.target[0])
        return !file.has_streamed;
    for (off_t done = 0; done < file.stored;) {
        size_t size = file.stored - done < BUFSIZ ? (size_t)(file.stored - done) : BUFSIZ;
        ssize_t count = pread(fileno(file.stream), block, size, done);
        if (count <= 0)
            return false;
        done += (off_t)fwrite(block, 1, (size_t)count, file.memory);
    }
    return true;
}

static void lose_text(void)
{
    fclose(file.memory);
    free(file.fate.text);
    file.memory = NULL;
    file.fate.text = NULL;
}

/* A full disk must not cost the command its run, nor the user the samples. */
static void go_on_in_memory(const char *failure)
{
    if (file.fate.failure)
        return;
    file.fate.failure = intern(failure);
    if (file.stream)
        __fpurge(file.stream);
    file.memory = tool_open_string(&file.fate.text, &file.fate.size);
    if (!read_back())
        lose_text();
}

static void check_size(void)
{
    if (file.fate.failure || !file.target[0] || size_of(file.stream) == file.stored)
        return;
    file.fate.failure = intern("another process wrote to it, or removed it, meanwhile");
    file.has_name = false;
}

static void note_line(int error)
{
    if (error)
        go_on_in_memory(strerror(error));
    else if (file.target[0])
        file.stored = ftello(file.stream);
    else
        file.has_streamed = true;
}

void recording_file_write_head(const struct recording_head *head)
{
    if (!file.stream && !(file.stream = output_open_stream(file.path)))
        go_on_in_memory(strerror(errno));
    else
        note_line(recording_write_head(file.stream, head));
    if (file.memory && recording_write_head(file.memory, head) != 0)
        lose_text();
    int error = file.backup && !file.fate.failure ? whole_file_seal(&file.successor) : 0;
    if (error)
        go_on_in_memory(strerror(error));
}

/* With a link, the name is never free for another recording to claim. */
static bool link_backup(void)
{
    return link(file.target, file.backup) == 0 ||
           (errno == EEXIST && unlink(file.backup) == 0 && link(file.target, file.backup) == 0);
}

/* The command has had a moment in which to remove the earlier one. */
static void replace_earlier(void)
{
    bool is_linked = link_backup(), is_kept = is_linked || rename(file.target, file.backup) == 0;
    if (!is_kept && errno != ENOENT) {
        go_on_in_memory(
            intern_print("the earlier one cannot be kept as %s: %s", file.backup, strerror(errno)));
        return;
    }
    int error = whole_file_rename(&file.successor);
    file.has_name = !error;
    if (error) {
        go_on_in_memory(strerror(error));
        is_kept =
            is_kept && (is_linked ? unlink(file.backup) : rename(file.backup, file.target)) != 0;
    }
    file.fate.backup = is_kept ? intern(file.backup) : NULL;
}

void recording_file_publish(void)
{
    file.has_started = true;
    if (file.backup && !file.fate.failure)
        replace_earlier();
}

void recording_file_write_batch(const struct recording_batch *batch)
{
    check_size();
    if (!file.fate.failure)
        note_line(recording_write_batch(file.stream, batch));
    if (file.memory && recording_write_batch(file.memory, batch) != 0)
        lose_text();
}

static void check_stored(void)
{
    if (!file.fate.failure && fsync(fileno(file.stream)) != 0 && errno != EINVAL)
        go_on_in_memory(strerror(errno));
    if (file.has_name && !(file.has_name = has_the_name(file.stream)))
        go_on_in_memory("it has vanished: it was removed, moved or replaced meanwhile");
}

static void write_text(FILE *stream, const void *context)
{
    const struct recording_fate *fate = context;
    fwrite(fate->text, 1, fate->size, stream);
}

static void copy_to_temporary(struct recording_fate *fate)
{
    static const char extension[] = "." RECORDING_EXTENSION;
    const char *folder = getenv("TMPDIR");
    char *path =
        tool_print("%s/papillon-XXXXXX%s", folder && *folder ? folder : P_tmpdir, extension);
    int descriptor = mkostemps(path, sizeof extension - 1, O_CLOEXEC);
    if (descriptor >= 0) {
        close(descriptor);
        if (output_store(path, write_text, fate) == 0)
            fate->copy = intern(path);
        else
            unlink(path);
    }
    free(path);
}

static void keep_part(struct recording_fate *fate)
{
    char *path = tool_print("%s" PART_SUFFIX, file.target);
    if (rename(file.target, path) == 0)
        fate->part = intern(path);
    free(path);
}

struct recording_fate recording_file_close(void)
{
    struct recording_fate *fate = &file.fate;
    if (file.target[0])
        check_stored();
    if (file.memory) {
        tool_close_string(file.memory);
        copy_to_temporary(fate);
    }
    if (fate->failure && !fate->copy && file.has_name && file.stored)
        keep_part(fate);
    if (fate->failure)
        withdraw();
    whole_file_close(&file.successor);
    if (file.claimed || file.stream)
        fclose(file.claimed ? file.claimed : file.stream);
    return *fate;
}
