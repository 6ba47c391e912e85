# A shared library that holds the engine and exports only its own interface. Further arguments are its sources.
function(dusknet_add_shared_library target name)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/package/${name}.map)
  add_library(${target} SHARED ${ARGN})
  dusknet_make_shareable(${target})
  target_link_libraries(${target} PRIVATE dusknet)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},--no-undefined)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${name} LINK_DEPENDS ${exports})
endfunction()

# The public functions are defined in src/api, and the linker takes what they need from the static library.
dusknet_add_shared_library(dusknet_shared dusknet "$<FILTER:$<TARGET_OBJECTS:dusknet>,INCLUDE,/src/api/>")
set_target_properties(dusknet_shared PROPERTIES
  LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(dusknet_shared INTERFACE cxx_std_17)

file(GLOB darknet_sources CONFIGURE_DEPENDS src/darknet/c_api/*.cpp)
dusknet_add_shared_library(darknet_shared darknet ${darknet_sources})
target_link_options(darknet_shared PRIVATE LINKER:--exclude-libs=ALL)
