/* sde_lib.h for C++11 and later: types and sizes follow from the arguments.
 *
 * The names, values and layouts are those of PAPI, by the Innovative Computing Laboratory at the
 * University of Tennessee. NOTICE, in Papillon's documentation, has PAPI's licence notice. */
#ifndef PAPI_SDE_LIB_HPP
#define PAPI_SDE_LIB_HPP

#include <exception>
#include <new>
#include <type_traits>

#include "sde_lib.h"

namespace papi_sde
{

/* None of these objects owns its events: they stay registered after it is destroyed. */
class PapiSde
{
  public:
    /* The constructors of these three throw std::exception on failure. */
    class CreatedCounter
    {
      public:
        CreatedCounter(papi_handle_t library, const char *name, int mode)
        {
            require(papi_sde_create_counter(library, name, mode, &handle));
        }

        /* A fraction cannot be added, and is refused. */
        template <typename T> int increment(const T &amount)
        {
            return std::is_floating_point<T>::value
                       ? SDE_EINVAL
                       : papi_sde_inc_counter(handle, static_cast<long long>(amount));
        }

        int reset()
        {
            return papi_sde_reset_counter(handle);
        }

      private:
        void *handle = nullptr;
    };

    class Recorder
    {
      public:
        Recorder(papi_handle_t library, const char *name, size_t size,
                 int (*compare)(const void *, const void *))
        {
            require(papi_sde_create_recorder(library, name, size, compare, &handle));
        }

        template <typename T> int record(const T &value)
        {
            return papi_sde_record(handle, sizeof value, &value);
        }

        int reset()
        {
            return papi_sde_reset_recorder(handle);
        }

      private:
        void *handle = nullptr;
    };

    class CountingSet
    {
      public:
        CountingSet(papi_handle_t library, const char *name)
        {
            require(papi_sde_create_counting_set(library, name, &handle));
        }

        template <typename T> int insert(const T &element, uint32_t type_id)
        {
            return insert(sizeof element, element, type_id);
        }

        template <typename T> int insert(size_t key_size, const T &element, uint32_t type_id)
        {
            return papi_sde_counting_set_insert(handle, sizeof element, key_size, &element,
                                                type_id);
        }

        template <typename T> int remove(size_t key_size, const T &element, uint32_t type_id)
        {
            return key_size > sizeof element
                       ? SDE_EINVAL
                       : papi_sde_counting_set_remove(handle, key_size, &element, type_id);
        }

      private:
        void *handle = nullptr;
    };

    PapiSde(const char *library_name) : library(papi_sde_init(library_name))
    {
    }

    /* T is float, double, int, or an integer of 64 bits. */
    template <typename T> int register_counter(const char *name, int mode, T &variable)
    {
        return papi_sde_register_counter(library, name, mode, type_of<T>(), &variable);
    }

    /* T is an integer of 64 bits. */
    template <typename T, typename P>
    int register_counter_cb(const char *name, int mode, T (*callback)(P *), P &parameter)
    {
        if (type_of<T>() != PAPI_SDE_long_long)
            return SDE_EINVAL;
        auto untyped = reinterpret_cast<papi_sde_fptr_t>(reinterpret_cast<void (*)()>(callback));
        return papi_sde_register_counter_cb(
            library, name, mode, PAPI_SDE_long_long, untyped,
            const_cast<void *>(static_cast<const void *>(&parameter)));
    }

    int unregister_counter(const char *name)
    {
        return papi_sde_unregister_counter(library, name);
    }

    int describe_counter(const char *name, const char *description)
    {
        return papi_sde_describe_counter(library, name, description);
    }

    int add_counter_to_group(const char *name, const char *group_name, uint32_t operation)
    {
        return papi_sde_add_counter_to_group(library, name, group_name, operation);
    }

    /* These three give an object for the caller to delete, or nullptr on failure. */
    CreatedCounter *create_counter(const char *name, int mode)
    {
        return create<CreatedCounter>(name, mode);
    }

    Recorder *create_recorder(const char *name, size_t size,
                              int (*compare)(const void *, const void *))
    {
        return create<Recorder>(name, size, compare);
    }

    CountingSet *create_counting_set(const char *name)
    {
        return create<CountingSet>(name);
    }

  private:
    static void require(int result)
    {
        if (result != SDE_OK)
            throw std::exception();
    }

    /* -1, which libsde refuses, if there is none. */
    template <typename T> static constexpr int type_of()
    {
        return std::is_same<T, double>::value                                 ? PAPI_SDE_double
               : std::is_same<T, float>::value                                ? PAPI_SDE_float
               : std::is_same<T, int>::value                                  ? PAPI_SDE_int
               : std::is_integral<T>::value && sizeof(T) == sizeof(long long) ? PAPI_SDE_long_long
                                                                              : -1;
    }

    template <typename Event, typename... Arguments> Event *create(Arguments... arguments)
    {
        try {
            return new Event(library, arguments...);
        } catch (const std::exception &) {
            return nullptr;
        }
    }

    papi_handle_t library;
};

template <typename T>
PapiSde::CreatedCounter &operator+=(PapiSde::CreatedCounter &counter, const T amount)
{
    counter.increment(static_cast<long long>(amount));
    return counter;
}

inline PapiSde::CreatedCounter &operator++(PapiSde::CreatedCounter &counter)
{
    return counter += 1;
}

inline PapiSde::CreatedCounter &operator--(PapiSde::CreatedCounter &counter)
{
    return counter += -1;
}

} // namespace papi_sde

#endif
