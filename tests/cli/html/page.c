/* Turns the report document on standard input into a page on standard output. */
#include "common/tool.h"
#include "papillon/render/html/html.h"
#include "papillon/support/output.h"

static json_t *report;

int main(void)
{
    json_error_t error;
    report = json_loadf(stdin, JSON_ALLOW_NUL, &error);
    if (!report)
        tool_fail("line %d: %s", error.line, error.text);
    html_write(report, stdout);
    output_close(stdout, "the page");
    json_decref(report);
    return EXIT_SUCCESS;
}
