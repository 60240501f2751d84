# `make test-install` and `make test-rhel8` compile these against what they install. The target is here for clang-tidy.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(install_programs OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(install_programs PRIVATE ${PROJECT_SOURCE_DIR}/include)
