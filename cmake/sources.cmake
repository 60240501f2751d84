# Which files a folder compiles. Code for one processor lies in a folder that is named after it.
set(processors x86_64 aarch64)
string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
string(REPLACE amd64 x86_64 processor "${processor}")
string(REPLACE arm64 aarch64 processor "${processor}")

# The .c and .S files in the current folder and below it, but for those of other processors. Further
# arguments are regular expressions for the paths, relative to the folder, of files to leave out.
function(folder_sources result)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.S)
  set(others ${processors})
  list(REMOVE_ITEM others "${processor}")
  list(TRANSFORM others REPLACE "^.+$" "(^|/)\\0/")
  foreach(pattern ${others} ${ARGN})
    list(FILTER sources EXCLUDE REGEX ${pattern})
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()
