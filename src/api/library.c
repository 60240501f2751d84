/* Initialisation, shutdown and errors. */
#include <stdio.h>

#include "api/abi.h"
#include "api/api.h"
#include "base/notice.h"

int PAPI_library_init(int version)
{
    if (abi_agree(version) != PAPI_OK) {
        notice_refusal("%s", error_reason()); /* few programs say why initialisation failed */
        return error_code();
    }
    API_TRY(process_initialise());
    return (int)((unsigned)version & 0xffff0000);
}

int PAPI_is_initialized(void)
{
    return process_level();
}

void PAPI_shutdown(void)
{
    process_shut_down();
    abi_forget();
}

char *PAPI_strerror(int code)
{
    return (char *)error_text(code);
}

void PAPI_perror(const char *prefix)
{
    bool has_prefix = prefix && *prefix;
    fprintf(stderr, "%s%s%s%s%s\n", has_prefix ? prefix : "", has_prefix ? ": " : "",
            error_text(error_last()), *error_reason() ? ": " : "", error_reason());
}

const char *papillon_last_reason(void)
{
    return error_reason();
}

const char *papillon_version(void)
{
    return PAPILLON_VERSION;
}
