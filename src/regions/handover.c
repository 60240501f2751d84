#include "regions/handover.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "util/keeper_file.h"
#include "util/text.h"

/* One byte, which carries one descriptor. */
struct message {
    struct msghdr header;
    struct iovec part;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

struct handover_name handover_name(const struct run_origin *origin)
{
    struct handover_name name;
    snprintf(name.text, sizeof name.text, KEEPER_NAME "-%llx-%llx-%llx-%llx",
             (unsigned long long)origin->ns,
             (unsigned long long)file_identity("/proc/thread-self/ns/pid"),
             (unsigned long long)file_identity("/proc/thread-self/ns/mnt"),
             (unsigned long long)file_identity("/proc/thread-self/root"));
    return name;
}

static socklen_t make_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    text_copy(address->sun_path + 1, sizeof address->sun_path - 1, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static bool is_of_same_user(int connection)
{
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

static int keep_if(bool is_good, int descriptor)
{
    if (!is_good && descriptor >= 0)
        close(descriptor);
    return is_good ? descriptor : -1;
}

int handover_listen(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = make_address(name, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return keep_if(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                       listen(listener, SOMAXCONN) == 0,
                   listener);
}

int handover_connect(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = make_address(name, &address);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return keep_if(connection >= 0 && connect(connection, (struct sockaddr *)&address, size) == 0 &&
                       is_of_same_user(connection),
                   connection);
}

static struct cmsghdr *prepare(struct message *message)
{
    *message = (struct message){.header = {.msg_iov = &message->part,
                                           .msg_iovlen = 1,
                                           .msg_control = message->control,
                                           .msg_controllen = sizeof message->control},
                                .part = {&message->byte, 1}};
    return (struct cmsghdr *)message->control;
}

int handover_send(int connection, int journal)
{
    struct message message;
    struct cmsghdr *rights = prepare(&message);
    rights->cmsg_len = CMSG_LEN(sizeof journal);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &journal, sizeof journal);
    return sendmsg(connection, &message.header, MSG_NOSIGNAL) == 1 ? 0 : errno;
}

int handover_receive(int connection)
{
    int journal = -1;
    struct message message;
    struct cmsghdr *rights = prepare(&message);
    if (is_of_same_user(connection) &&
        recvmsg(connection, &message.header, MSG_CMSG_CLOEXEC) == 1 &&
        rights->cmsg_type == SCM_RIGHTS)
        memcpy(&journal, CMSG_DATA(rights), sizeof journal);
    return journal;
}
