# Stand-ins for NVIDIA's libraries, each with the real one's name in the folder FOLDER.
function(add_stand_in target source folder file)
  add_library(${target} MODULE ${source})
  target_compile_definitions(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file} C_VISIBILITY_PRESET default
                                             LIBRARY_OUTPUT_DIRECTORY ${programs}/${folder})
endfunction()

add_stand_in(fake_nvml fake_nvml.c stand-ins libnvidia-ml.so.1)
add_stand_in(fake_old_nvml fake_nvml.c old-stand-ins libnvidia-ml.so.1 OLD_DRIVER)
add_stand_in(fake_cuda fake_cuda.c stand-ins libcuda.so.1)

add_test_programs(papi ${CMAKE_DL_LIBS})
target_compile_definitions(nvidia_nvml PRIVATE FAKE_NVML="$<TARGET_FILE:fake_nvml>"
                                               FAKE_OLD_NVML="$<TARGET_FILE:fake_old_nvml>")
add_dependencies(nvidia_nvml fake_nvml fake_old_nvml)

add_script_tests(gpu commands.sh ${PROJECT_BINARY_DIR}/bin ${programs})
