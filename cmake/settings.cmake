# The options, and how the code is compiled. Only a top-level build chooses what is global in CMake.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)

set(PAPILLON_ENGINE AUTO CACHE STRING
    "Count instructions and model caches in software (x86-64 only): AUTO, ON or OFF")
set_property(CACHE PAPILLON_ENGINE PROPERTY STRINGS AUTO ON OFF)
option(PAPILLON_TESTS "Build the tests, examples and benchmarks (needs cmocka and hwloc)" OFF)
option(PAPILLON_INSTALL_LIBPFM "Install a copy of libpfm beside libpapi, as PAPI does" ${is_top_level})
option(PAPILLON_WERROR "Treat the compiler's warnings as errors" OFF)
set(PAPILLON_FINAL_PREFIX "" CACHE PATH
    "Where the tree will be, if not in CMAKE_INSTALL_PREFIX. A statically linked program looks there")
set(PAPILLON_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(is_top_level)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries are installed")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>"
                      "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
else()
  # The parent's warnings are inherited, but were chosen for its own code. And the engine is too
  # slow without optimisation, which is what a parent with no build type gets.
  add_compile_options(-w $<$<CONFIG:>:-O2>)
endif()
if(PAPILLON_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>)
endif()
# scripts/build-strictly puts -Werror in this file while it runs. No command line changes, so nothing is
# rebuilt, and no other build in this folder stops at a warning.
if(PAPILLON_TESTS)
  file(TOUCH ${PROJECT_BINARY_DIR}/strict.flags)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:@${PROJECT_BINARY_DIR}/strict.flags>")
endif()

include(GNUInstallDirs)
if(NOT is_top_level OR "$CACHE{CMAKE_INSTALL_DOCDIR}" STREQUAL "")
  set(CMAKE_INSTALL_DOCDIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/papillon)
endif()
# Jansson may be in a prefix of its own.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_definitions(_GNU_SOURCE)
include(CheckFunctionExists)
check_function_exists(gettid PAPILLON_HAS_GETTID)
if(NOT PAPILLON_HAS_GETTID)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-include${PROJECT_SOURCE_DIR}/src/util/old_glibc.h>)
endif()
if(PAPILLON_SANITIZE)
  add_compile_options(-fsanitize=${PAPILLON_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PAPILLON_SANITIZE})
endif()

# The library's objects are joined by the plain linker, so they must hold machine code.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(CMAKE_C_FLAGS MATCHES "-flto" OR NOT is_top_level)
  add_compile_options(-fno-lto)
endif()
# Files have static names in common, and the command finds the runtime by the library's name and place.
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "")
set(CMAKE_DEBUG_POSTFIX "")
