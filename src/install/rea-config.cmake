# find_package(rea) gives the target rea::rea: the header, with Zydis and threads.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

# Zydis's own package has different names in its versions and builds.
find_path(rea_ZYDIS_INCLUDE_DIR Zydis/Zydis.h)
find_library(rea_ZYDIS_LIBRARY Zydis)
mark_as_advanced(rea_ZYDIS_INCLUDE_DIR rea_ZYDIS_LIBRARY)
if(NOT rea_ZYDIS_INCLUDE_DIR OR NOT rea_ZYDIS_LIBRARY)
  set(rea_FOUND FALSE)
  set(rea_NOT_FOUND_MESSAGE "rea needs Zydis 4.0 or 4.1: install it, or add its prefix to CMAKE_PREFIX_PATH")
  return()
endif()

if(NOT TARGET rea::rea)
  get_filename_component(rea_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(rea::rea INTERFACE IMPORTED)
  set_target_properties(rea::rea PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${rea_INCLUDE_DIR};${rea_ZYDIS_INCLUDE_DIR}"
    INTERFACE_LINK_LIBRARIES "${rea_ZYDIS_LIBRARY};Threads::Threads")
endif()
