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
static int write_inside_script(const char *text, size_t length, void *file)
{
    for (size_t i = 0; i < length; i++)
        if ((text[i] == '<' ? fputs("\\u003c", file) : fputc(text[i], file)) == EOF)
            return -1;
    return 0;
}

void html_require(void)
{
    if (!html_page[0])
        tool_fail("cannot write HTML: this build lacks the chart library D3. Install the package "
                  "libjs-d3, and build Papillon again");
}

void html_write(const json_t *report, FILE *file)
{
    html_require();
    const char *gap = strstr(html_page, placeholder);
    fwrite(html_page, 1, (size_t)(gap - html_page), file);
    if (json_dump_callback(report, write_inside_script, file, JSON_COMPACT) != 0 && !ferror(file))
        tool_fail("out of memory");
    fputs(gap + strlen(placeholder), file);
}
