# Links a system library. A program gets its archive, because a shared library would be loaded at every start, whatever
# the command. Our shared libraries get the shared one, for an archive that is not position-independent.
function(dusknet_link_system_library target name)
  find_library(${name}_ARCHIVE NAMES lib${name}.a ${name} REQUIRED)
  find_library(${name}_SHARED ${name} REQUIRED)
  target_link_libraries(${target} PRIVATE
    $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${${name}_ARCHIVE},${${name}_SHARED}>)
endfunction()

# A shared library that holds the engine and exports only its own interface. Further arguments are its sources.
function(dusknet_add_shared_library target name)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/package/${name}.map)
  add_library(${target} SHARED ${ARGN})
  dusknet_make_shareable(${target})
  target_link_libraries(${target} PRIVATE dusknet)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports},--no-undefined)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${name} LINK_DEPENDS ${exports})
endfunction()

# A public function may be defined in any folder, so all of the static library's objects go in.
dusknet_add_shared_library(dusknet_shared dusknet $<TARGET_OBJECTS:dusknet>)
set_target_properties(dusknet_shared PROPERTIES
  LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(dusknet_shared INTERFACE cxx_std_17)

file(GLOB darknet_sources CONFIGURE_DEPENDS src/darknet/c_api/*.cpp)
dusknet_add_shared_library(darknet_shared darknet ${darknet_sources})
target_link_options(darknet_shared PRIVATE LINKER:--exclude-libs=ALL)
