#include "base/notice.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/own_io.h"
#include "base/settings.h"

__attribute__((format(printf, 1, 0))) static void say(const char *format, va_list arguments)
{
    int saved_errno = errno;
    char text[1024] = "papillon: ";
    size_t length = strlen(text);
    vsnprintf(text + length, sizeof text - length - 1, format, arguments);
    length = strlen(text);
    text[length] = '\n';
    ssize_t written;
    do {
        written = write(STDERR_FILENO, text, length + 1);
        if (written >= 0 || errno != EBADF)
            own_io_note_write(written);
    } while (written < 0 && errno == EINTR);
    errno = saved_errno;
}

void notice(const char *format, ...)
{
    if (settings_is_on(SETTING_QUIET, false))
        return;
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void notice_refusal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}
