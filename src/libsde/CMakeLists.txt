# libsde, which instrumented libraries link. libpapi finds it at run time.
folder_sources(sources)
add_library(sde SHARED ${sources})
target_link_libraries(sde PRIVATE papillon_util Threads::Threads)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# nodelete: libpapi holds pointers into it after the last instrumented library is closed.
# now: it is called from signal handlers.
target_link_options(sde PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:-z,now
                    LINKER:-Bsymbolic-functions)
set_target_properties(sde PROPERTIES VERSION 1.0 SOVERSION 1 C_VISIBILITY_PRESET hidden
                      LINK_DEPENDS ${exports})
offer_library(sde SDE)
