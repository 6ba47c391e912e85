# Follows "Add a head" in docs/architecture.md, with the code that it shows. It uses glu.cmake's `read_block`.
set(heads_registry_file ${PROJECT_SOURCE_DIR}/src/heads/registry.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${heads_registry_file})
file(READ ${heads_registry_file} heads_registry)
read_block(centre_head "#pragma once")
string(REPLACE "#include <any>" "#include <any>\n#include \"heads/centre.h\"" heads_registry "${heads_registry}")
string(REPLACE "Kinds = KindList<" "Kinds = KindList<CentreHead, " heads_registry "${heads_registry}")

# The sources that see the registry, but for the GPU's, as one. They come before the library's, which the linker then
# leaves out.
set(centre_sources "#include \"detect/boxes.cpp\"\n#include \"heads/heads.cpp\"\n")
if(DUSKNET_ONNX)
  string(APPEND centre_sources "#include \"export/heads.cpp\"\n")
endif()

set(centre ${CMAKE_CURRENT_BINARY_DIR}/centre)
file(GENERATE OUTPUT ${centre}/heads/registry.h CONTENT "${heads_registry}")
file(GENERATE OUTPUT ${centre}/heads/centre.h CONTENT "${centre_head}")
file(GENERATE OUTPUT ${centre}/centre.cpp CONTENT "${centre_sources}")

add_executable(detector_with_centre ${centre}/centre.cpp $<TARGET_OBJECTS:detector>)
target_include_directories(detector_with_centre BEFORE PRIVATE ${centre})
target_compile_options(detector_with_centre PRIVATE -O0 -fopenmp-simd)
target_link_libraries(detector_with_centre PRIVATE dusknet $<TARGET_PROPERTY:detector,LINK_LIBRARIES>)
set_target_properties(detector_with_centre PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # the lint knows each source once
