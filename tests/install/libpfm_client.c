/* Uses libpfm beside PAPI, as Extrae does. It prints libpfm's code for an event of Skylake's, and
 * then why PAPI knows no event of a wrong name: that tells whether PAPI has libpfm too. */
#include <papi.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    uint64_t code;
    pfm_pmu_encode_arg_t encoding = {.codes = &code, .count = 1, .size = sizeof encoding};
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT ||
        pfm_initialize() != PFM_SUCCESS ||
        pfm_get_os_event_encoding("INST_RETIRED:ANY_P", PFM_PLM3, PFM_OS_NONE, &encoding) !=
            PFM_SUCCESS)
        return EXIT_FAILURE;
    printf("%x\n", (unsigned)(code & UINT8_MAX));
    if (PAPI_query_named_event("INST_RETIRED:NO_SUCH_MASK") != PAPI_OK)
        PAPI_perror("PAPI");
    return EXIT_SUCCESS;
}
