option(DUSKNET_ONNX "Read and write ONNX files, which needs protobuf" ON)
# While floating-point operations may trap, the compiler will not turn a choice between them into vector code.
set_source_files_properties(src/import/evaluator/exponential.cpp PROPERTIES
  COMPILE_OPTIONS -fno-trapping-math SKIP_PRECOMPILE_HEADERS ON)

file(GLOB onnx_sources CONFIGURE_DEPENDS src/export/*.cpp src/import/onnx/*.cpp)
if(NOT DUSKNET_ONNX)
  list(FILTER onnx_sources INCLUDE REGEX "/(without_onnx|export|array|element_type|foreign|node)\\.cpp$")
  target_sources(dusknet PRIVATE ${onnx_sources})
  return()
endif()
list(FILTER onnx_sources EXCLUDE REGEX "/without_onnx\\.cpp$")
target_sources(dusknet PRIVATE ${onnx_sources})

# ONNX's messages are generated from its own definitions for protobuf's lite runtime.
find_package(Protobuf REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(ONNX_PROTO_FOLDER onnx.proto PATH_SUFFIXES onnx REQUIRED)

set(onnx_folder ${PROJECT_BINARY_DIR}/onnx)
file(MAKE_DIRECTORY ${onnx_folder})
add_custom_command(
  OUTPUT ${onnx_folder}/onnx.pb.cc ${onnx_folder}/onnx.pb.h
  COMMAND protobuf::protoc --cpp_out=lite:${onnx_folder} --proto_path=${ONNX_PROTO_FOLDER} onnx.proto
  DEPENDS ${ONNX_PROTO_FOLDER}/onnx.proto protobuf::protoc)

add_library(onnx_messages STATIC ${onnx_folder}/onnx.pb.cc)
target_include_directories(onnx_messages SYSTEM PUBLIC ${onnx_folder} ${Protobuf_INCLUDE_DIRS})
target_compile_options(onnx_messages PRIVATE -Os)
dusknet_make_shareable(onnx_messages)
dusknet_link_system_library(onnx_messages protobuf-lite)
target_link_libraries(dusknet PRIVATE onnx_messages nlohmann_json::nlohmann_json)
