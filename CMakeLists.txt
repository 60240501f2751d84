cmake_minimum_required(VERSION 3.18)
project(Papillon VERSION 0.1.0 LANGUAGES C ASM)

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/package.cmake)

# Stateless helpers, which the library and the command share.
file(GLOB util CONFIGURE_DEPENDS src/util/*.c)
add_library(papillon_util STATIC ${util})
target_include_directories(papillon_util PUBLIC src)
target_include_directories(papillon_util SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
set_target_properties(papillon_util PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# Everything below the entry points. Tests of a single module link it directly.
file(GLOB_RECURSE layers CONFIGURE_DEPENDS
     src/base/*.c src/machine/*.c src/model/*.c src/sources/*.c src/events/*.c src/sets/*.c src/regions/*.c)
if(PFM_INCLUDE_DIR)
  list(FILTER layers EXCLUDE REGEX "/pfm_absent\\.c$")
  set_source_files_properties(src/sources/perf/names/pfm.c PROPERTIES COMPILE_OPTIONS "-idirafter;${PFM_INCLUDE_DIR}")
else()
  list(FILTER layers EXCLUDE REGEX "/pfm\\.c$")
endif()
add_library(papillon_layers STATIC ${layers})
target_include_directories(papillon_layers PUBLIC include src data)
target_include_directories(papillon_layers SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(papillon_layers PUBLIC papillon_util Threads::Threads rt ${CMAKE_DL_LIBS} ${JANSSON_LIBRARY})

if(PAPILLON_ENGINE)
  file(GLOB_RECURSE engine CONFIGURE_DEPENDS src/engine/*.c src/engine/*.S)
  list(FILTER engine EXCLUDE REGEX "/absent\\.c$")
  target_sources(papillon_layers PRIVATE ${engine})
  target_include_directories(papillon_layers SYSTEM PUBLIC ${ZYDIS_INCLUDE_DIR} ${ZYCORE_INCLUDE_DIR})
  target_link_libraries(papillon_layers PUBLIC ${ZYDIS_LIBRARY})
  target_compile_definitions(papillon_layers PUBLIC PAPILLON_ENGINE)
else()
  file(GLOB engine CONFIGURE_DEPENDS src/engine/absent.c)
  target_sources(papillon_layers PRIVATE ${engine})
endif()

file(GLOB_RECURSE api CONFIGURE_DEPENDS src/api/*.c)
add_library(papillon_entry_points STATIC ${api})
target_link_libraries(papillon_entry_points PRIVATE papillon_layers)
set_target_properties(papillon_layers papillon_entry_points PROPERTIES
                      POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

if(PAPILLON_STATIC_JANSSON)
  set(private_archives ${JANSSON_LIBRARY})
  # Its names are not hidden, and would clash with those of a program's own Jansson.
  set(hide_private_names --wildcard -G "PAPI*" -G "papi*")
  install(FILES ${CMAKE_SYSROOT}/usr/share/doc/libjansson-dev/copyright OPTIONAL
          DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME jansson-copyright)
endif()

# Both libraries are made of this one object, in which only the public names are global.
set(whole ${PROJECT_BINARY_DIR}/papillon.o)
set(one_text ${PROJECT_SOURCE_DIR}/src/api/one_text.ld)
add_custom_command(
  OUTPUT ${whole} DEPENDS papillon_util papillon_layers papillon_entry_points ${one_text}
  COMMAND ${CMAKE_LINKER} -r -T ${one_text} -o ${whole}
          --whole-archive $<TARGET_FILE:papillon_entry_points> $<TARGET_FILE:papillon_layers>
          --no-whole-archive $<TARGET_FILE:papillon_util> ${private_archives}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${hide_private_names} ${whole}
  VERBATIM)
add_custom_target(papillon_whole_object DEPENDS ${whole})

add_library(papi SHARED ${whole})
add_library(papi_code STATIC ${whole})
add_dependencies(papi papillon_whole_object)
add_dependencies(papi_code papillon_whole_object)
set_target_properties(papi papi_code PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(papi_code INTERFACE ${needed_libraries} pthread rt dl)
target_link_libraries(papi PRIVATE papillon_layers)
set(exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)
# nodelete: signal handlers and threads may still be in the library's code after dlclose.
# now: the engine must never find itself in the dynamic linker.
target_link_options(papi PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-z,now
                    LINKER:-Bsymbolic-functions)
set_target_properties(papi PROPERTIES VERSION ${papi_version} SOVERSION 7.2 LINK_DEPENDS ${exports})

offer_library(papi PAPI)
offer_library(papi_code PAPI_static)
# A linker script, as glibc's libm.a is, so that a link line need name nothing else.
set(static_library ${PROJECT_BINARY_DIR}/libpapi.a)
file(GENERATE OUTPUT ${static_library} CONTENT "GROUP(libpapi_code.a ${needed_flags})\n")
install(FILES ${static_library} DESTINATION ${CMAKE_INSTALL_LIBDIR})
# Binaries that were linked against PAPI 7.0 ask for this name.
add_custom_command(TARGET papi POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
                   $<TARGET_FILE_NAME:papi> $<TARGET_FILE_DIR:papi>/libpapi.so.7.0)
install(FILES $<TARGET_FILE_DIR:papi>/libpapi.so.7.0 DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN "*.sh" EXCLUDE)
install(PROGRAMS examples/gate.sh DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

if(PAPILLON_TESTS)
  enable_testing()
  # Targets have a prefix for the sake of a parent project. The tests can do without.
  add_library(layers ALIAS papillon_layers)
  add_library(entry_points ALIAS papillon_entry_points)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

# Each part beyond the core says in a file of its own what it builds, installs and tests.
# The papillon command's come last.
file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
list(FILTER parts EXCLUDE REGEX "/papillon[^/]*$")
file(GLOB command_parts CONFIGURE_DEPENDS cmake/parts/papillon*.cmake)
list(APPEND parts ${command_parts})
foreach(part ${parts})
  include(${part})
endforeach()
