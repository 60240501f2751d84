#include <stdarg.h>

#include "papillon/commands/doctor/checks.h"
#include "papillon/support/output.h"

const char *const finding_verdicts[VERDICT_COUNT] = {"works", "limited", "missing"};

static json_t *text_from(const char *format, va_list arguments)
{
    char text[2 * PAPI_HUGE_STR_LEN];
    vsnprintf(text, sizeof text, format, arguments);
    return output_text(text);
}

void finding_add(json_t *findings, const char *name, enum verdict verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(findings, json_pack("{so ss so sn}", "name", output_text(name), "status",
                                              finding_verdicts[verdict], "detail",
                                              text_from(format, arguments), "cure"));
    va_end(arguments);
}

void finding_cure(json_t *findings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_object_set_new(json_array_get(findings, json_array_size(findings) - 1), "cure",
                        text_from(format, arguments));
    va_end(arguments);
}
