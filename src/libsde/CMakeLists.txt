# libsde, which instrumented libraries link. libpapi finds it at run time.
folder_sources(sources)
add_library(papillon_sde_code STATIC ${sources})
target_link_libraries(papillon_sde_code PRIVATE papillon_util)
set_target_properties(papillon_sde_code PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
add_archive(sde_static sde WHOLE papillon_sde_code)

add_library(sde SHARED ${sde_static_object})
add_dependencies(sde sde_static)
target_link_libraries(sde PRIVATE ${parts_of_libc})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# nodelete: libpapi holds pointers into it after the last instrumented library is closed.
# now: it is called from signal handlers.
target_link_options(sde PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-z,now
                    LINKER:-Bsymbolic-functions)
set_target_properties(sde PROPERTIES VERSION 1.0 SOVERSION 1 LINKER_LANGUAGE C LINK_DEPENDS ${exports})
offer_library(sde SDE)
offer_library(sde_static SDE_static)
