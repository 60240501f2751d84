/* PAPI_get_opt and PAPI_set_opt, each option a row of one table, and the calls that stand for them.
 */
#include "sets/options.h"

#include <sys/time.h>

#include "api/abi.h"
#include "api/api.h"
#include "events/catalogue.h"
#include "events/components.h"
#include "machine/hardware.h"

/* Kept for the program to read back. The kernel rotates multiplexed events, and sampling has timers
 * of its own. */
static struct {
    _Atomic int debug_level, slice_ns, timer, timer_signal;
    _Atomic PAPI_debug_handler_t debug_handler;
} remembered = {.slice_ns = 10000000, .timer = ITIMER_PROF, .timer_signal = SIGPROF};

/* What an option's function is given. `set` is the one that the option names, if it names one. */
struct request {
    PAPI_option_t *option;
    struct eventset *set;
    int component;
};

static int get_attach(struct request request)
{
    request.option->attach.tid = (unsigned long)request.set->attached_task;
    return request.set->attached_task != 0;
}

static int set_attach(struct request request)
{
    return options_attach(request.set, request.option->attach.tid);
}

static int set_detach(struct request request)
{
    return options_detach(request.set);
}

static int get_cpu(struct request request)
{
    request.option->cpu.cpu_num =
        request.set->is_cpu_attached ? (unsigned)request.set->target.cpu : 0;
    return request.set->is_cpu_attached;
}

static int set_cpu(struct request request)
{
    return options_attach_cpu(request.set, request.option->cpu.cpu_num);
}

static int get_inherit(struct request request)
{
    request.option->inherit.inherit = request.set->target.inherits;
    return PAPI_OK;
}

static int set_inherit(struct request request)
{
    return options_set_inherit(request.set, request.option->inherit.inherit);
}

static int get_domain(struct request request)
{
    API_TRY(options_check_bound(request.set));
    request.option->domain.domain = request.set->target.domain;
    return PAPI_OK;
}

static int set_domain(struct request request)
{
    return options_set_domain(request.set, request.option->domain.domain);
}

static int get_granularity(struct request request)
{
    API_TRY(options_check_bound(request.set));
    request.option->granularity.granularity = request.set->granularity;
    return PAPI_OK;
}

static int set_granularity(struct request request)
{
    return options_set_granularity(request.set, request.option->granularity.granularity);
}

static int get_multiplex(struct request request)
{
    request.option->multiplex.ns = remembered.slice_ns;
    request.option->multiplex.flags = PAPI_MULTIPLEX_DEFAULT;
    return request.set->target.is_multiplexed;
}

static int set_multiplex(struct request request)
{
    return options_set_multiplex(request.set);
}

static int get_default_domain(struct request request)
{
    return components_default_domain(request.component);
}

static int set_default_domain(struct request request)
{
    return PAPI_set_cmp_domain(request.option->defdomain.domain,
                               request.option->defdomain.def_cidx);
}

static int get_default_granularity(struct request request)
{
    return components_default_granularity(request.component);
}

static int set_default_granularity(struct request request)
{
    return PAPI_set_cmp_granularity(request.option->defgranularity.granularity,
                                    request.option->defgranularity.def_cidx);
}

static int get_debug(struct request request)
{
    request.option->debug = (PAPI_debug_option_t){remembered.debug_level, remembered.debug_handler};
    return PAPI_OK;
}

static int set_debug(struct request request)
{
    API_TRY(PAPI_set_debug(request.option->debug.level));
    remembered.debug_handler = request.option->debug.handler;
    return PAPI_OK;
}

static int remember_slice(int ns)
{
    if (ns < 0)
        return error_set(PAPI_EINVAL, "a time slice may not be negative");
    if (ns > 0)
        remembered.slice_ns = ns;
    return PAPI_OK;
}

static int get_slice(struct request request)
{
    request.option->multiplex.ns = remembered.slice_ns;
    return PAPI_OK;
}

static int set_slice(struct request request)
{
    return remember_slice(request.option->multiplex.ns);
}

static int get_timer(struct request request)
{
    request.option->itimer =
        (PAPI_itimer_option_t){remembered.timer, remembered.timer_signal, remembered.slice_ns, 0};
    return PAPI_OK;
}

static int set_timer_slice(struct request request)
{
    return remember_slice(request.option->itimer.ns);
}

static int set_timer(struct request request)
{
    API_TRY(set_timer_slice(request));
    remembered.timer = request.option->itimer.itimer_num;
    remembered.timer_signal = request.option->itimer.itimer_sig;
    return PAPI_OK;
}

static int get_preload(struct request request)
{
    request.option->preload = (PAPI_preload_info_t){"LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':'};
    return PAPI_OK;
}

static int get_megahertz(struct request request)
{
    (void)request;
    return hardware_info() ? hardware_info()->cpu_max_mhz : error_code();
}

static int get_processors(struct request request)
{
    (void)request;
    return hardware_info() ? hardware_info()->totalcpus : error_code();
}

static int get_version(struct request request)
{
    (void)request;
    return abi_version();
}

static int get_counters(struct request request)
{
    return PAPI_num_cmp_hwctrs(request.component);
}

static int get_multiplexed_counters(struct request request)
{
    return catalogue_component_counters(request.component) ? MAX_COUNTERS : 0;
}

static int get_hardware(struct request request)
{
    request.option->hw_info = (PAPI_hw_info_t *)PAPI_get_hardware_info();
    return request.option->hw_info ? PAPI_OK : error_code();
}

static int get_executable(struct request request)
{
    request.option->exe_info = (PAPI_exe_info_t *)PAPI_get_executable_info();
    return request.option->exe_info ? PAPI_OK : error_code();
}

static int get_libraries(struct request request)
{
    request.option->shlib_info = (PAPI_shlib_info_t *)PAPI_get_shared_lib_info();
    return request.option->shlib_info ? PAPI_OK : error_code();
}

static int get_component(struct request request)
{
    request.option->cmp_info = (PAPI_component_info_t *)PAPI_get_component_info(request.component);
    return PAPI_OK;
}

static int set_events_file(struct request request)
{
    API_NEED(request.option->events_file);
    return process_load_events(request.option->events_file);
}

static int refuse_address_range(struct request request)
{
    (void)request;
    return error_set(PAPI_ECMP, "only Itanium could confine counting to a range of addresses");
}

enum { IS_NUMBER = 1, WORKS_BEFORE_INIT = 2 };

#define OF_SET(field) .names_set = true, .set_at = offsetof(PAPI_option_t, field)

static const struct row {
    int (*get)(struct request request), (*set)(struct request request);
    unsigned traits; /* a number is returned, so getting it needs no struct */
    bool names_set;
    size_t set_at;
} rows[] = {
    [PAPI_DETACH] = {.get = get_attach, .set = set_detach, OF_SET(attach.eventset)},
    [PAPI_ATTACH] = {.get = get_attach, .set = set_attach, OF_SET(attach.eventset)},
    [PAPI_CPU_ATTACH] = {.get = get_cpu, .set = set_cpu, OF_SET(cpu.eventset)},
    [PAPI_INHERIT] = {.get = get_inherit, .set = set_inherit, OF_SET(inherit.eventset)},
    [PAPI_DOMAIN] = {.get = get_domain, .set = set_domain, OF_SET(domain.eventset)},
    [PAPI_GRANUL] = {.get = get_granularity, .set = set_granularity, OF_SET(granularity.eventset)},
    [PAPI_MULTIPLEX] = {.get = get_multiplex, .set = set_multiplex, OF_SET(multiplex.eventset)},
    [PAPI_DATA_ADDRESS] = {.get = refuse_address_range,
                           .set = refuse_address_range,
                           OF_SET(addr.eventset)},
    [PAPI_INSTR_ADDRESS] = {.get = refuse_address_range,
                            .set = refuse_address_range,
                            OF_SET(addr.eventset)},
    [PAPI_DEFDOM] = {.get = get_default_domain, .set = set_default_domain, .traits = IS_NUMBER},
    [PAPI_DEFGRN] = {.get = get_default_granularity,
                     .set = set_default_granularity,
                     .traits = IS_NUMBER},
    [PAPI_DEBUG] = {.get = get_debug, .set = set_debug, .traits = WORKS_BEFORE_INIT},
    [PAPI_DEF_MPX_NS] = {.get = get_slice, .set = set_slice},
    [PAPI_DEF_ITIMER] = {.get = get_timer, .set = set_timer},
    [PAPI_DEF_ITIMER_NS] = {.get = get_timer, .set = set_timer_slice},
    [PAPI_USER_EVENTS_FILE] = {.set = set_events_file},
    [PAPI_PRELOAD] = {.get = get_preload},
    [PAPI_CLOCKRATE] = {.get = get_megahertz, .traits = IS_NUMBER},
    [PAPI_MAX_CPUS] = {.get = get_processors, .traits = IS_NUMBER},
    [PAPI_LIB_VERSION] = {.get = get_version, .traits = IS_NUMBER | WORKS_BEFORE_INIT},
    [PAPI_MAX_HWCTRS] = {.get = get_counters, .traits = IS_NUMBER},
    [PAPI_MAX_MPX_CTRS] = {.get = get_multiplexed_counters, .traits = IS_NUMBER},
    [PAPI_HWINFO] = {.get = get_hardware},
    [PAPI_EXEINFO] = {.get = get_executable},
    [PAPI_SHLIBINFO] = {.get = get_libraries},
    [PAPI_COMPONENTINFO] = {.get = get_component},
};

static int serve(int which, bool sets, PAPI_option_t *option, int component)
{
    const struct row *row = &rows[which > 0 && which < (int)COUNT_OF(rows) ? which : 0];
    int (*function)(struct request) = sets ? row->set : row->get;
    if (!function)
        return error_set(PAPI_EINVAL, "%d is not an option that can be %s", which,
                         sets ? "set" : "read");
    if (!(row->traits & WORKS_BEFORE_INIT))
        API_TRY(api_ready());
    API_TRY(components_check_index(component));
    if (sets || row->names_set || !(row->traits & IS_NUMBER))
        API_NEED(option);
    struct request request = {option, NULL, component};
    if (row->names_set)
        API_TRY(api_set(*(const int *)((const char *)option + row->set_at), &request.set));
    return function(request);
}

int PAPI_get_opt(int which, PAPI_option_t *option)
{
    return serve(which, false, option, COMPONENT_CPU);
}

int PAPI_get_cmp_opt(int which, PAPI_option_t *option, int component)
{
    return serve(which, false, option, component);
}

int PAPI_set_opt(int which, PAPI_option_t *option)
{
    return serve(which, true, option, COMPONENT_CPU);
}

int PAPI_set_debug(int level)
{
    if (level < PAPI_QUIET || level > PAPI_VERB_ESTOP)
        return error_set(PAPI_EINVAL, "%d is not a debug level", level);
    remembered.debug_level = level;
    return PAPI_OK;
}

int PAPI_set_cmp_domain(int domain, int component)
{
    API_TRY(api_ready());
    API_TRY(components_check_index(component));
    API_TRY(options_check_domain(domain));
    component_defaults[component].domain = domain;
    return PAPI_OK;
}

int PAPI_set_domain(int domain)
{
    return PAPI_set_cmp_domain(domain, COMPONENT_CPU);
}

int PAPI_set_cmp_granularity(int granularity, int component)
{
    API_TRY(api_ready());
    API_TRY(components_check_index(component));
    API_TRY(options_check_granularity(granularity));
    component_defaults[component].granularity = granularity;
    return PAPI_OK;
}

int PAPI_set_granularity(int granularity)
{
    return PAPI_set_cmp_granularity(granularity, COMPONENT_CPU);
}

int PAPI_attach(int handle, unsigned long task)
{
    return PAPI_set_opt(PAPI_ATTACH, &(PAPI_option_t){.attach = {handle, task}});
}

int PAPI_detach(int handle)
{
    return PAPI_set_opt(PAPI_DETACH, &(PAPI_option_t){.attach.eventset = handle});
}

/* Multiplexing needs nothing prepared. */
int PAPI_multiplex_init(void)
{
    return api_ready();
}

int PAPI_set_multiplex(int handle)
{
    return PAPI_set_opt(PAPI_MULTIPLEX, &(PAPI_option_t){.multiplex.eventset = handle});
}

int PAPI_get_multiplex(int handle)
{
    return PAPI_get_opt(PAPI_MULTIPLEX, &(PAPI_option_t){.multiplex.eventset = handle}) == 1;
}
