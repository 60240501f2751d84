#include "papillon/render/output.h"

#include <errno.h>
#include <string.h>

#include "common/tool.h"

bool output_is_standard(const char *path)
{
    return strcmp(path, "-") == 0;
}

FILE *output_open(const char *path)
{
    FILE *file = output_is_standard(path) ? stdout : fopen(path, "we");
    if (!file)
        tool_fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

void output_close(FILE *file, const char *path)
{
    if (fflush(file) != 0 || ferror(file) || (file != stdout && fclose(file) != 0))
        tool_fail("cannot write %s: %s", path, strerror(errno));
}

struct json_stream output_open_json(const char *path)
{
    return (struct json_stream){.file = output_open(path), .layout = JSON_STREAM_SPACED};
}

void output_close_json(const struct json_stream *json, const char *path)
{
    if (json->has_failed)
        tool_fail("out of memory");
    output_close(json->file, path);
}
