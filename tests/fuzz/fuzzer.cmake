# The library under libFuzzer and the sanitizers, in a build folder of its own. It needs clang; tools/fuzz.sh builds and
# runs it.

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(dusknet PUBLIC -O1 -g1 -fsanitize=fuzzer-no-link ${sanitizers})
target_compile_definitions(dusknet PUBLIC _GLIBCXX_ASSERTIONS)
# stb shifts negative numbers on purpose.
set_source_files_properties(src/image/codecs/stb.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=undefined SKIP_PRECOMPILE_HEADERS ON)

# No parser reaches the microkernels, and instrumenting them would take most of the build.
get_directory_property(microkernels BUILDSYSTEM_TARGETS)
list(FILTER microkernels INCLUDE REGEX "^dusknet_(generic|avx|neon)")
foreach(target IN LISTS microkernels)
  target_compile_options(${target} PRIVATE -O0 -fno-sanitize=all)
endforeach()

file(GLOB fuzz_targets CONFIGURE_DEPENDS tests/fuzz/*targets.cpp)
add_executable(fuzzer tests/fuzz/entry.cpp ${fuzz_targets})
target_include_directories(fuzzer PRIVATE tests)
target_compile_definitions(fuzzer PRIVATE DUSKNET_ROOT="${PROJECT_SOURCE_DIR}")
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer ${sanitizers})
# Clang calls libatomic for the thread pool's atomic structs, which g++ handles inline.
target_link_libraries(fuzzer PRIVATE dusknet atomic)
