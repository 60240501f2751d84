/* Turns the report document on standard input into a page on standard output. */
#include "common/tool.h"
#include "papillon/render/html/html.h"
#include "papillon/render/output.h"
#include "papillon/support/json_value.h"

static void write_page(FILE *file, const void *report)
{
    struct json_stream json = html_begin(file);
    json_value_put(&json, NULL, (json_t *)report);
    html_end(&json, file);
}

int main(void)
{
    json_error_t error;
    json_t *report = json_loadf(stdin, JSON_ALLOW_NUL, &error);
    if (!report)
        tool_fail("line %d: %s", error.line, error.text);
    return output_write("-", write_page, report) ? EXIT_SUCCESS : EXIT_FAILURE;
}
