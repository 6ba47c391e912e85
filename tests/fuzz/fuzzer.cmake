# The parsers alone, under libFuzzer and the sanitizers. It needs clang; tools/fuzz.sh builds and runs it.

set(parsers
  "(formats|layers)/.*" "core/(buffer|error|fork|shape|shared_library|tensor)" "graph/(fold|fuse|graph|ops|parameter.*|training_ops)"
  "image/(bmp|decode|depth|image.*|jpeg|stb|survey|tiff|webp)"
  "dataset/(label_sources|remarks)"
  "dataset/import/(coco|collection|encoding|folder|importers|labelme|manifest|subsets|voc|yolo)"
  "int8/(file|network|rounding)" "runtime/(model|stored_parameters|weights_fit)"
  "train/(chart|history|multi_scale|schedule|settings|state_file|unused_keys)" "lab/(pareto|sweep/files)")
list(JOIN parsers "|" parsers)
set(fuzzed_sources ${library_sources})
list(FILTER fuzzed_sources INCLUDE REGEX "/src/(${parsers})\\.cpp$")
file(GLOB fuzz_targets CONFIGURE_DEPENDS tests/fuzz/*targets.cpp)

add_executable(fuzzer tests/fuzz/entry.cpp ${fuzz_targets} ${fuzzed_sources})
target_include_directories(fuzzer PRIVATE src tests)
target_include_directories(fuzzer SYSTEM PRIVATE ${STB_INCLUDE_DIR} ${TIFF_INCLUDE_DIR} ${WEBP_INCLUDE_DIR})
target_compile_definitions(fuzzer PRIVATE DUSKNET_ROOT="${PROJECT_SOURCE_DIR}" _GLIBCXX_ASSERTIONS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzzer PRIVATE -O1 -g1 -ffunction-sections ${sanitizers})
target_link_options(fuzzer PRIVATE ${sanitizers})
target_link_libraries(fuzzer PRIVATE fmt::fmt ZLIB::ZLIB JPEG::JPEG ${EXIF_LIBRARY} ${yaml-cpp_ARCHIVE} ${PUGIXML_LIBRARY})
# stb shifts negative numbers on purpose.
set_source_files_properties(src/image/codecs/stb.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=undefined)
