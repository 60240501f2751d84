#include "papillon/render/html/html.h"

#include <string.h>

#include "common/tool.h"

/* page.html, filled in by the build with everything but the report. */
#ifdef HTML_PAGE
__asm__(".pushsection .rodata\n"
        "html_page: .incbin \"" HTML_PAGE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char html_page[] __attribute__((visibility("hidden")));
#else
static const char html_page[] = "";
#endif

static const char placeholder[] = "{REPORT}";

/* Only a `<` can end a script element or change how it is read, and JSON has it only in strings. */
static ssize_t write_inside_script(void *file, const char *text, size_t size)
{
    for (const char *end = text + size, *bracket; text < end; text = bracket ? bracket + 1 : end) {
        bracket = memchr(text, '<', (size_t)(end - text));
        fwrite(text, 1, (size_t)((bracket ? bracket : end) - text), file);
        if (bracket)
            fputs("\\u003c", file);
    }
    return (ssize_t)size;
}

void html_require(void)
{
    if (!html_page[0])
        tool_fail("cannot write HTML: this build lacks the chart library D3. Install the package "
                  "libjs-d3, and build Papillon again");
}

static const char *find_placeholder(void)
{
    html_require();
    return strstr(html_page, placeholder);
}

struct json_stream html_begin(FILE *file)
{
    fwrite(html_page, 1, (size_t)(find_placeholder() - html_page), file);
    FILE *script = fopencookie(file, "w", (cookie_io_functions_t){.write = write_inside_script});
    if (!script)
        tool_fail("out of memory");
    return (struct json_stream){.file = script, .layout = JSON_STREAM_ONE_LINE};
}

void html_end(const struct json_stream *report, FILE *file)
{
    if (fclose(report->file) != 0 || report->has_failed)
        tool_fail("out of memory");
    fputs(find_placeholder() + strlen(placeholder), file);
}
