/* Turns the report document on standard input into a page on standard output. */
#include "common/tool.h"
#include "papillon/render/html/html.h"
#include "papillon/render/output.h"

int main(void)
{
    json_error_t error;
    json_t *report = json_loadf(stdin, JSON_ALLOW_NUL, &error);
    if (!report)
        tool_fail("line %d: %s", error.line, error.text);
    struct json_stream json = html_begin(stdout);
    json_stream_put(&json, NULL, report);
    html_end(&json, stdout);
    output_close(stdout, "the page");
    return EXIT_SUCCESS;
}
