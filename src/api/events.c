/* Names, codes and descriptions of events. */
#include "api/abi.h"
#include "api/api.h"
#include "events/catalogue.h"
#include "events/components.h"
#include "events/terms.h"
#include "util/text.h"

int PAPI_event_name_to_code(const char *name, int *code)
{
    const struct event *event;
    API_NEED(code);
    API_TRY(api_named_event(name, &event));
    *code = event->code;
    return PAPI_OK;
}

int PAPI_event_code_to_name(int code, char *name)
{
    const struct event *event;
    API_NEED(name);
    API_TRY(api_event(code, &event));
    text_copy(name, PAPI_MAX_STR_LEN, event->name);
    return PAPI_OK;
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info)
{
    const struct event *event;
    API_NEED(info);
    API_TRY(api_event(code, &event));
    return abi_describe_event(event, info);
}

int papillon_event_origin(int code, papillon_origin_t *origin)
{
    const struct event *event;
    struct definition definition;
    API_NEED(origin);
    API_TRY(api_event(code, &event));
    API_TRY(events_check(event, false, &definition));
    *origin = (papillon_origin_t){definition.provenance, 0};
    return PAPI_OK;
}

int papillon_event_device(int code, const char **device)
{
    const struct event *event;
    struct definition definition;
    API_NEED(device);
    API_TRY(api_event(code, &event));
    API_TRY(events_check(event, false, &definition));
    *device = definition_device(&definition);
    return PAPI_OK;
}

int papillon_event_terms(int code, papillon_term_t *terms, int room)
{
    const struct event *event;
    API_NEED(terms);
    API_TRY(api_event(code, &event));
    return terms_of_event(event, terms, room);
}

const char *papillon_origin_text(papillon_origin_t origin)
{
    return catalogue_origin_text(origin);
}

int PAPI_query_event(int code)
{
    papillon_origin_t origin;
    return papillon_event_origin(code, &origin);
}

int PAPI_query_named_event(const char *name)
{
    const struct event *event;
    API_TRY(api_named_event(name, &event));
    return PAPI_query_event(event->code);
}

int PAPI_enum_event(int *code, int modifier)
{
    return PAPI_enum_cmp_event(code, modifier, 0);
}

int PAPI_enum_cmp_event(int *code, int modifier, int component)
{
    API_TRY(api_ready());
    API_NEED(code);
    API_TRY(components_check_index(component));
    return abi_enumerate(code, modifier, component);
}
