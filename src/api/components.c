/* Components. Their names can be had, and they can be disabled, before initialisation. */
#include "events/components.h"
#include "api/abi.h"
#include "api/api.h"
#include "events/catalogue.h"
#include "sets/options.h"

int PAPI_num_components(void)
{
    return COMPONENT_COUNT;
}

const PAPI_component_info_t *PAPI_get_component_info(int component)
{
    return components_check_index(component) == PAPI_OK ? abi_component_info(component) : NULL;
}

int PAPI_get_component_index(const char *name)
{
    API_NEED(name);
    return components_find(name);
}

int PAPI_get_event_component(int code)
{
    const struct event *event;
    API_TRY(api_event(code, &event));
    return event->component;
}

int PAPI_get_eventset_component(int handle)
{
    struct eventset *set;
    API_TRY(api_set(handle, &set));
    API_TRY(options_check_bound(set));
    return set->component;
}

int PAPI_assign_eventset_component(int handle, int component)
{
    struct eventset *set;
    API_TRY(api_set(handle, &set));
    return options_assign_component(set, component);
}

int PAPI_disable_component(int component)
{
    API_TRY(components_check_index(component));
    if (process_level())
        return error_set(PAPI_ENOINIT, "a component can be disabled only before PAPI_library_init");
    component_defaults[component].disabled_by = "the program";
    return PAPI_OK;
}

int PAPI_disable_component_by_name(const char *name)
{
    int component = PAPI_get_component_index(name);
    return component < 0 ? component : PAPI_disable_component(component);
}

int PAPI_num_cmp_hwctrs(int component)
{
    API_TRY(api_ready());
    API_TRY(components_check_index(component));
    return catalogue_component_counters(component);
}

int PAPI_num_hwctrs(void)
{
    return PAPI_num_cmp_hwctrs(COMPONENT_CPU);
}
