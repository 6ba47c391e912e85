# Archives come first: shared libraries would have to be loaded at every start, whatever the command.
find_library(YAML_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)
find_library(YAML_LIBRARY_SHARED yaml-cpp REQUIRED)
find_library(PUGIXML_LIBRARY NAMES libpugixml.a pugixml REQUIRED)
find_path(YAML_INCLUDE_DIR yaml-cpp/yaml.h REQUIRED)
find_path(PUGIXML_INCLUDE_DIR pugixml.hpp REQUIRED)
find_package(nlohmann_json REQUIRED)

target_include_directories(dusknet SYSTEM PRIVATE ${YAML_INCLUDE_DIR} ${PUGIXML_INCLUDE_DIR})
# Debian's archive of yaml-cpp is not position-independent, so only a program can take it.
target_link_libraries(dusknet PRIVATE ${PUGIXML_LIBRARY} nlohmann_json::nlohmann_json
  $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${YAML_LIBRARY},${YAML_LIBRARY_SHARED}>)

set(base_cfg ${PROJECT_SOURCE_DIR}/cfg/squeezed-edge-yolo.cfg)
set_source_files_properties(src/train/project/base_network.cpp PROPERTIES OBJECT_DEPENDS ${base_cfg}
  COMPILE_DEFINITIONS DUSKNET_BASE_CFG="${base_cfg}")

# An import spends its time decoding images, so optimising these any harder would only slow the build.
file(GLOB import_sources src/dataset/import/*.cpp)
set_source_files_properties(${import_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
