#include "events/components.h"

#include "base/error.h"
#include "base/settings.h"
#include "sources/node/node.h"
#include "sources/nvidia/nvml/nvml.h"
#include "sources/perf/names/families.h"
#include "sources/sde/sde.h"
#include "sources/topdown.h"

#define OF_NODE(name, description)                                                                 \
    {                                                                                              \
#name, #name, description, &name##_subsystem.family, #name ":::"                           \
    }

const struct component components[] = {
    [COMPONENT_CPU] = {"perf_event", "perf",
                       "Processor and kernel events, from the PMU or in software", &perf_family,
                       ""},
    [COMPONENT_SDE] = {"sde", "sde", "Events that the program's own libraries define", &sde_family,
                       "sde:::"},
    [COMPONENT_DEVICES] = {"sysdetect", "sysdetect", "Describes the machine's devices", NULL,
                           "sysdetect:::"},
    [COMPONENT_UNCORE] = {"perf_event_uncore", "peu",
                          "Events of a whole socket, from the PMUs outside its cores",
                          &uncore_family, ""},
    OF_NODE(io, "What the process reads and writes"),
    OF_NODE(net, "Traffic on each network interface"),
    OF_NODE(stealtime, "Processor time that the hypervisor withholds"),
    OF_NODE(powercap, "Energy and power limits, by the kernel's zones"),
    OF_NODE(rapl, "Energy, by package and part"),
    OF_NODE(coretemp, "Temperatures and the other hardware sensors"),
    OF_NODE(infiniband, "Traffic and errors on each InfiniBand port"),
    OF_NODE(lustre, "Traffic with each Lustre file system"),
    OF_NODE(mem, "The memory of the process and its cgroup"),
    OF_NODE(appio, "What each thread reads and writes"),
    {"topdown", "topdown", "What became of the core's issue slots", &topdown_family, "topdown:::"},
    {"nvml", "nvml", "Energy, power, memory and clocks of NVIDIA's GPUs", &nvml_family, "nvml:::"},
};

struct component_defaults component_defaults[COMPONENT_COUNT];

int components_check_index(int component)
{
    if (component >= 0 && component < COMPONENT_COUNT)
        return PAPI_OK;
    return error_set(PAPI_ENOCMP, "there is no component %d", component);
}

int components_check_enabled(int component)
{
    const char *disabled_by = component_defaults[component].disabled_by;
    if (!disabled_by)
        return PAPI_OK;
    return error_set(PAPI_ECMP_DISABLED, "%s disabled the component %s", disabled_by,
                     components[component].name);
}

int components_check_present(int component)
{
    const struct family *family = components[component].family;
    int result = components_check_enabled(component);
    return result == PAPI_OK && family && family->check ? family->check(family) : result;
}

/* A site's list may well name components that only PAPI has. */
void components_disable_listed(void)
{
    for (struct text rest = settings_trimmed(SETTING_DISABLED_COMPONENTS); rest.length;) {
        struct text name = text_trim(text_split(&rest, ','));
        for (int component = 0; component < COMPONENT_COUNT; component++)
            if (text_is(name, components[component].name))
                component_defaults[component].disabled_by = "PAPI_DISABLE_COMPONENTS";
    }
}

int components_find(const char *name)
{
    for (int component = 0; component < COMPONENT_COUNT; component++)
        if (text_is(text_trim(text_of(name)), components[component].name))
            return component;
    return error_set(PAPI_ENOCMP, "there is no component named \"%s\"", name);
}

int components_take_prefix(struct text *name)
{
    for (int component = 0; component < COMPONENT_COUNT; component++) {
        struct text rest = *name;
        if (text_skip_prefix(&rest, components[component].name) && text_skip_prefix(&rest, ":::")) {
            *name = rest;
            return component;
        }
    }
    return COMPONENT_CPU;
}

int components_default_domain(int component)
{
    int domain = component_defaults[component].domain;
    return domain ? domain : PAPI_DOM_USER;
}

int components_default_granularity(int component)
{
    int granularity = component_defaults[component].granularity;
    return granularity ? granularity : PAPI_GRN_THR;
}

void components_reset_defaults(void)
{
    for (int component = 0; component < COMPONENT_COUNT; component++) {
        component_defaults[component].disabled_by = NULL;
        component_defaults[component].native_count = 0;
        component_defaults[component].domain = component_defaults[component].granularity = 0;
    }
}

void components_forget(void)
{
    for (int component = 0; component < COMPONENT_COUNT; component++)
        if (components[component].family && components[component].family->forget)
            components[component].family->forget(components[component].family);
    components_reset_defaults();
}
