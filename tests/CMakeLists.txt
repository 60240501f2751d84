# Each folder with a CMakeLists.txt is a suite. Every program of the tests is built in this one folder.
set(programs ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${programs})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${programs})
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

# Targets have a prefix for the sake of a parent project. The tests can do without.
add_library(layers ALIAS papillon_layers)
add_library(entry_points ALIAS papillon_entry_points)
add_library(commands ALIAS papillon_commands)

# The program NAME, which is the test NAME too.
function(add_test_program name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endfunction()

# Each test_NAME.c in the suite FOLDER, or below it, is the program FOLDER_NAME. The arguments are libraries.
function(add_test_programs)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  folder_sources(sources)
  list(FILTER sources INCLUDE REGEX "(^|/)test_[^/]*[.]c$")
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    string(REGEX REPLACE "^test" ${folder} name ${name})
    add_test_program(${name} ${source} ${ARGN})
  endforeach()
endfunction()

# Each function test_NAME in the script is the test PREFIX_NAME. The script gets NAME and any further arguments.
function(add_script_tests prefix script)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(STRINGS ${path} functions REGEX "^test_[a-z0-9_]+\\(\\)")
  string(REGEX MATCHALL "test_[a-z0-9_]+" functions "${functions}")
  foreach(function ${functions})
    string(REGEX REPLACE "^test_" "" name ${function})
    add_test(NAME ${prefix}_${name} COMMAND ${path} ${name} ${ARGN})
    set_tests_properties(${prefix}_${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77
                         ENVIRONMENT "SANITIZED=${PAPILLON_SANITIZE};ENGINE=${PAPILLON_ENGINE}")
    if(prefix STREQUAL record) # a busy processor moves the samples
      set_tests_properties(${prefix}_${name} PROPERTIES RUN_SERIAL ON)
    endif()
  endforeach()
endfunction()

# Stands for tests that this build cannot have.
function(add_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped: ")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(suite ${suite} DIRECTORY)
  add_subdirectory(${suite})
endforeach()
