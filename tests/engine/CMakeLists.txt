if(NOT PAPILLON_ENGINE)
  add_skipped_test(engine_all "this build has no engine")
  # What a new back end would start from must compile for any processor. `make test-pmu` builds this.
  file(GLOB portable CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/model/*.c ${PROJECT_SOURCE_DIR}/src/engine/*.c
       ${PROJECT_SOURCE_DIR}/src/engine/translate/*.c ${PROJECT_SOURCE_DIR}/src/engine/replay/*.c
       ${PROJECT_SOURCE_DIR}/src/engine/runtime/*.c ${PROJECT_SOURCE_DIR}/src/engine/library/*.c)
  add_library(engine_portable OBJECT EXCLUDE_FROM_ALL ${portable})
  target_include_directories(engine_portable PRIVATE ${PROJECT_SOURCE_DIR}/src)
  return()
endif()

file(GLOB differential CONFIGURE_DEPENDS differential/*.c)
add_library(engine_support STATIC hierarchy.c scenario.c ${differential})
target_link_libraries(engine_support PUBLIC test_support)
add_test_programs(engine_support papi)

# Zydis is the oracle for decoding.
find_path(ZYDIS_INCLUDE_DIR Zydis/Disassembler.h REQUIRED)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
add_library(decoder_reference STATIC decoder/reference.c decoder/arithmetic.c decoder/samples.c)
target_include_directories(decoder_reference PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(decoder_reference SYSTEM PUBLIC ${ZYDIS_INCLUDE_DIR})
target_link_libraries(decoder_reference PUBLIC ${ZYDIS_LIBRARY} test_support)
target_link_libraries(engine_addresses PRIVATE decoder_reference)
add_executable(decoder_generator decoder/generate.c decoder/probe.c)
target_link_libraries(decoder_generator PRIVATE decoder_reference)

add_library(starter MODULE starter.c)
target_link_libraries(starter PRIVATE papi)
add_test_program(engine_late_loading late_loading.c)
target_compile_definitions(engine_late_loading PRIVATE STARTER="$<TARGET_FILE:starter>")
add_dependencies(engine_late_loading starter)

foreach(value 1 2)
  add_library(plugin_${value} MODULE plugin.c)
  target_compile_definitions(plugin_${value} PRIVATE VALUE=${value})
  target_link_options(plugin_${value} PRIVATE LINKER:-z,lazy)
  foreach(test engine_programs engine_changing_code engine_outside_changes engine_late_loading)
    target_compile_definitions(${test} PRIVATE PLUGIN_${value}="$<TARGET_FILE:plugin_${value}>")
    add_dependencies(${test} plugin_${value})
  endforeach()
  add_library(twin_${value} MODULE plugin.c)
  target_compile_definitions(twin_${value} PRIVATE VALUE=${value})
  target_link_options(twin_${value} PRIVATE LINKER:--build-id=0x0123456789abcdef0123456789abcdef01234567)
  target_compile_definitions(engine_outside_changes PRIVATE TWIN_${value}="$<TARGET_FILE:twin_${value}>")
  add_dependencies(engine_outside_changes twin_${value})
endforeach()

enable_language(CXX)
add_library(destructors STATIC destructors.cpp)
target_include_directories(destructors PRIVATE ${PROJECT_SOURCE_DIR}/tests)
set_target_properties(destructors PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
target_link_libraries(engine_unwinding PRIVATE destructors)

# The tests here that go below the public interface.
add_test_program(engine_kernels kernels.c layers)
add_test_program(engine_geometry geometry.c layers)
add_test_program(engine_decoder_avx512 decoder/avx512.c layers)
add_test_program(engine_decoder_comparison decoder/comparison.c layers decoder_reference)
add_test_program(engine_decoder_outlines decoder/outlines.c layers decoder_reference)
add_test_program(engine_decoder_rewriting decoder/rewriting.c layers decoder_reference)

# The engine must tell the library's code from the program's when both are in one executable.
foreach(name single_step signals)
  add_test_program(engine_static_${name} test_${name}.c papi_static)
endforeach()

# Code at a fixed low address is translated differently.
add_test_program(engine_fixed_address test_instructions.c papi -no-pie)

add_executable(moves_fs moves_fs.c)
add_script_tests(segments segments.sh ${PROJECT_BINARY_DIR}/bin ${programs})

add_executable(engine_own_counts own_counts.c)
target_link_libraries(engine_own_counts PRIVATE papi Threads::Threads)
add_executable(engine_static_own_counts own_counts.c)
target_link_libraries(engine_static_own_counts PRIVATE papi_static Threads::Threads)
foreach(program engine_own_counts engine_static_own_counts)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/include)
endforeach()
add_script_tests(served served.sh ${PROJECT_BINARY_DIR}/bin ${programs})
add_dependencies(engine_inheritance papillon_runtime)
