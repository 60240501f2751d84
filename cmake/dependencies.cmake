# Finds what the library needs, and says what is lost without the optional parts. Afterwards
# PAPILLON_ENGINE is ON or OFF.
find_package(Threads REQUIRED)

find_path(JANSSON_INCLUDE_DIR jansson.h)
if(PAPILLON_STATIC_JANSSON)
  find_library(JANSSON_LIBRARY libjansson.a)
else()
  find_library(JANSSON_LIBRARY jansson)
endif()
if(NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY)
  message(FATAL_ERROR "Jansson (the package libjansson-dev) was not found. Install it, or add its "
                      "prefix to CMAKE_PREFIX_PATH.")
endif()

# libpfm is loaded at run time, so only its headers are needed here.
find_path(PFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
if(NOT PFM_INCLUDE_DIR)
  message(WARNING "libpfm's headers (the package libpfm4-dev) were not found, so the processor's own "
                  "events cannot be named.")
endif()

function(choose_engine)
  string(TOUPPER "${PAPILLON_ENGINE}" wanted)
  set(PAPILLON_ENGINE OFF PARENT_SCOPE)
  if(NOT wanted)
    return()
  endif()
  if(NOT processor STREQUAL "x86_64")
    if(processor IN_LIST processors AND IS_DIRECTORY ${PROJECT_SOURCE_DIR}/src/engine/${processor})
      set(PAPILLON_ENGINE ON PARENT_SCOPE)
    elseif(wanted STREQUAL "AUTO")
      message(STATUS "Counting in software needs x86-64, so this build counts with the PMU and the kernel")
    else()
      message(FATAL_ERROR "PAPILLON_ENGINE is on, but the engine needs x86-64.")
    endif()
    return()
  endif()

  # The encoder is new in version 4.
  find_path(ZYDIS_INCLUDE_DIR Zydis/Encoder.h)
  find_path(ZYCORE_INCLUDE_DIR Zycore/Defines.h HINTS ${ZYDIS_INCLUDE_DIR})
  find_library(ZYDIS_LIBRARY Zydis)
  set(absence "Zydis 4 (the package libzydis-dev) was not found")
  if(ZYDIS_INCLUDE_DIR AND ZYCORE_INCLUDE_DIR AND ZYDIS_LIBRARY)
    set(PAPILLON_ENGINE ON PARENT_SCOPE)
  elseif(wanted STREQUAL "AUTO")
    message(WARNING "${absence}, so instructions, branches, floating-point operations and cache misses "
                    "can be counted only where there are hardware counters.")
  else()
    message(FATAL_ERROR "PAPILLON_ENGINE is on, but ${absence}.")
  endif()
endfunction()
choose_engine()

# What a program needs besides the static library: as files, and as a linker's flags.
set(needed_libraries "")
set(needed_flags "-lpthread -lrt -ldl")
if(NOT PAPILLON_STATIC_JANSSON)
  list(PREPEND needed_libraries ${JANSSON_LIBRARY})
  string(PREPEND needed_flags "-ljansson ")
endif()
if(PAPILLON_ENGINE AND processor STREQUAL "x86_64")
  list(PREPEND needed_libraries ${ZYDIS_LIBRARY})
  string(PREPEND needed_flags "-lZydis ")
endif()
