# Finds what there is to build with, and says what is lost without the rest. Afterwards PAPILLON_ENGINE and
# has_command are ON or OFF.
find_package(Threads REQUIRED)

# Warns at once, and again as the last words of an installation, by when the warning has scrolled away.
function(say_missing)
  string(CONCAT text ${ARGN})
  message(WARNING "${text}")
  set_property(GLOBAL APPEND_STRING PROPERTY papillon_missing "\n  - ${text}")
endfunction()

function(repeat_what_is_missing)
  get_property(missing GLOBAL PROPERTY papillon_missing)
  if(missing)
    install(CODE "message([[Papillon is installed, but for these parts:${missing}]])")
  endif()
endfunction()

find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(JANSSON_INCLUDE_DIR AND JANSSON_LIBRARY)
  set(has_command ON)
elseif(PAPILLON_TESTS)
  message(FATAL_ERROR "The tests need Jansson (libjansson-dev or jansson-devel), which was not found.")
else()
  set(has_command OFF)
  say_missing("Jansson (libjansson-dev or jansson-devel) was not found, so there is no `papillon` command and no "
              "papi_hl_output_writer.py. The libraries and PAPI's other utilities do not need it.")
endif()

# libpfm is loaded at run time, so building needs only its headers.
find_path(PFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
if(NOT PFM_INCLUDE_DIR)
  say_missing("libpfm's headers (libpfm4-dev or libpfm-devel) were not found, so the processor's own events cannot "
              "be named, and clients that link with -lpfm will not find it.")
endif()

function(choose_engine)
  string(TOUPPER "${PAPILLON_ENGINE}" wanted)
  set(PAPILLON_ENGINE OFF PARENT_SCOPE)
  if(NOT wanted)
    return()
  endif()
  if(processor IN_LIST processors AND IS_DIRECTORY ${PROJECT_SOURCE_DIR}/src/engine/${processor})
    set(PAPILLON_ENGINE ON PARENT_SCOPE)
  elseif(wanted STREQUAL "AUTO")
    message(STATUS "Counting in software needs x86-64, so this build counts with the PMU and the kernel")
  else()
    message(FATAL_ERROR "PAPILLON_ENGINE is on, but the engine needs x86-64.")
  endif()
endfunction()
choose_engine()

# All that the libraries need. glibc has had these in libc itself since 2.34.
set(parts_of_libc pthread dl)
