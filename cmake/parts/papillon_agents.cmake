# The agents that `papillon stat` and `papillon record` preload. They live in lib/papillon/.
add_library(papillon_library_name SHARED cli/agent/library_name.c)
set_target_properties(papillon_library_name PROPERTIES NO_SONAME ON
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/CMakeFiles)
target_link_options(papillon_library_name PRIVATE LINKER:-soname,$<TARGET_FILE_NAME:papi>)

add_library(papillon_agent_core OBJECT cli/agent/descriptors.c cli/agent/follow.c cli/agent/programs.c)
target_include_directories(papillon_agent_core PUBLIC cli src include)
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

add_agent(stat cli/agent/stat.c)
