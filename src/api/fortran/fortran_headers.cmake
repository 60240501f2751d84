# cmake -DPROBE=FILE.o -DOUTPUT=DIR -P fortran_headers.cmake
# Writes the Fortran headers from the object that fortran_probe.cmake's file compiles to.
cmake_minimum_required(VERSION 3.18)

# Some assemblers mark a number with $ or #.
set(pattern "@(PAPIF?_[A-Z0-9_]+)=[$#]?(-?[0-9]+)$")
file(STRINGS ${PROBE} records REGEX ${pattern})
if(NOT records)
  message(FATAL_ERROR "${PROBE} holds none of PAPI's constants")
endif()

# Every line is valid in both fixed and free form.
set(macros "! The constants of papi.h, generated from it by the build of Papillon.\n")
set(parameters "${macros}")
foreach(record IN LISTS records)
  string(REGEX MATCH ${pattern} record "${record}")
  set(name ${CMAKE_MATCH_1})
  set(value ${CMAKE_MATCH_2})
  # Fortran reads a literal before its sign, and 2147483648 is too large.
  if(value STREQUAL "-2147483648")
    set(value "(-2147483647-1)")
  endif()
  string(APPEND macros "#define ${name} ${value}\n")
  string(APPEND parameters "      INTEGER ${name}\n      PARAMETER (${name}=${value})\n")
endforeach()

file(WRITE ${OUTPUT}/fpapi.h "${macros}")
file(WRITE ${OUTPUT}/f77papi.h "${parameters}")
file(WRITE ${OUTPUT}/f90papi.h "${parameters}")
