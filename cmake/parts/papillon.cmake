# The papillon command. Each subcommand adds its libraries and tests in a part named papillon_NAME.
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/papillon/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
# It shares the library's ways with text, and with the bytes of names in JSON.
add_library(papillon_commands STATIC ${command_sources} src/regions/stream.c)
target_include_directories(papillon_commands PUBLIC cli src)
target_include_directories(papillon_commands SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(papillon_commands PUBLIC papillon_util papillon_common ${JANSSON_LIBRARY})

add_executable(papillon cli/papillon/main.c)
target_link_libraries(papillon PRIVATE papillon_commands)
install_program(papillon EXPORT PAPI)
add_executable(PAPI::papillon ALIAS papillon)

if(PAPILLON_TESTS)
  add_library(commands ALIAS papillon_commands)
endif()

# Each function test_NAME in tests/cli/SCRIPT.sh is the test SCRIPT_NAME. The script gets NAME, the
# folder of programs, and any further arguments.
function(add_script_tests script)
  set(path ${PROJECT_SOURCE_DIR}/tests/cli/${script}.sh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(STRINGS ${path} functions REGEX "^test_[a-z0-9_]+\\(\\)")
  string(REGEX MATCHALL "test_[a-z0-9_]+" functions "${functions}")
  foreach(function ${functions})
    string(REGEX REPLACE "^test_" "" name ${function})
    add_test(NAME ${script}_${name} COMMAND ${path} ${name} ${PROJECT_BINARY_DIR}/bin ${ARGN})
    set_tests_properties(${script}_${name} PROPERTIES TIMEOUT 120 SKIP_RETURN_CODE 77
                         ENVIRONMENT "SANITIZED=${PAPILLON_SANITIZE};ENGINE=${PAPILLON_ENGINE}")
  endforeach()
endfunction()
