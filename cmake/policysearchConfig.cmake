include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/policysearchTargets.cmake")

foreach(component IN LISTS policysearch_FIND_COMPONENTS)
  if(policysearch_FIND_REQUIRED_${component} AND NOT TARGET policysearch::${component})
    set(policysearch_FOUND FALSE)
    set(policysearch_NOT_FOUND_MESSAGE "It has no component '${component}'. There are core and io, \
and io is built only where nlohmann-json is installed.")
  endif()
endforeach()
