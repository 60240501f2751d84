# The agents that `papillon stat`, `record` and `run` preload. They live in lib/papillon/.
add_library(papillon_library_name SHARED library_name.c)
set_target_properties(papillon_library_name PROPERTIES NO_SONAME ON)
target_link_options(papillon_library_name PRIVATE LINKER:-soname,$<TARGET_FILE_NAME:papi>)

add_library(papillon_agent_core OBJECT descriptors.c follow.c programs.c)
target_include_directories(papillon_agent_core PUBLIC ${PROJECT_SOURCE_DIR}/cli ${PROJECT_SOURCE_DIR}/src
                                                      ${PROJECT_SOURCE_DIR}/include)
set_target_properties(papillon_agent_core PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

# An RPATH, unlike a RUNPATH, comes before LD_LIBRARY_PATH, where there may be another PAPI.
function(add_agent job)
  add_library(papillon_agent_${job} MODULE ${ARGN})
  add_dependencies(papillon_agent_${job} papi papillon_library_name)
  add_dependencies(papillon papillon_agent_${job})
  target_link_libraries(papillon_agent_${job} PRIVATE papillon_agent_core papillon_util Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(papillon_agent_${job} PRIVATE LINKER:-z,initfirst,-z,now,--disable-new-dtags
                      LINKER:--push-state,--no-as-needed,$<TARGET_FILE:papillon_library_name>,--pop-state)
  set_target_properties(papillon_agent_${job} PROPERTIES PREFIX "" OUTPUT_NAME ${job} C_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:papi>/papillon
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/..")
  install(TARGETS papillon_agent_${job} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)
endfunction()

add_agent(stat stat.c)

# The reader of unwind tables, by which the command also finds the functions of a stripped file.
add_library(papillon_cfi STATIC record/cfi.c)
target_include_directories(papillon_cfi PUBLIC ${PROJECT_SOURCE_DIR}/cli)
set_target_properties(papillon_cfi PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

file(GLOB record_sources CONFIGURE_DEPENDS record/*.c)
list(FILTER record_sources EXCLUDE REGEX "/cfi[.]c$")
add_agent(record ${record_sources})
target_link_libraries(papillon_agent_record PRIVATE papillon_cfi)

add_library(papillon_agent_run MODULE run.c)
add_dependencies(papillon papillon_agent_run sde)
target_compile_definitions(papillon_agent_run PRIVATE PAPI_SONAME="$<TARGET_SONAME_FILE_NAME:papi>"
                           SDE_SONAME="$<TARGET_SONAME_FILE_NAME:sde>")
# Its dlopen needs a tail call in every kind of build.
target_compile_options(papillon_agent_run PRIVATE -O2 -foptimize-sibling-calls -fno-sanitize=all)
target_link_libraries(papillon_agent_run PRIVATE ${CMAKE_DL_LIBS})
target_link_options(papillon_agent_run PRIVATE LINKER:-soname,libpapi.so.7.0,-z,now)
set_target_properties(papillon_agent_run PROPERTIES PREFIX "" OUTPUT_NAME run
                      LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:papi>/papillon)
install(TARGETS papillon_agent_run LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)

# Names that no other PAPI has, for when the libraries cannot be preloaded by their paths.
foreach(library papi sde)
  set(link $<TARGET_FILE_DIR:papi>/papillon/lib${library}.so.papillon)
  add_custom_command(TARGET papillon_agent_run POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E
                     create_symlink ../$<TARGET_SONAME_FILE_NAME:${library}> ${link})
  install(FILES ${link} DESTINATION ${CMAKE_INSTALL_LIBDIR}/papillon)
endforeach()
