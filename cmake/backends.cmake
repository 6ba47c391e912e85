# Only its headers are needed. Its own CMake package holds absolute paths, which a cross-build cannot use.
find_path(OpenBLAS_INCLUDE_DIRS openblas_config.h PATH_SUFFIXES openblas-openmp openblas-pthread openblas REQUIRED)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND dusknet_is_arm)
  # g++ would otherwise load operands far ahead or keep old ones, and spill the sums to make room.
  set(dusknet_tuning -fno-schedule-insns -fno-predictive-commoning -frename-registers)
  # It also misses that a pool's first tap writes what the later ones read.
  list(APPEND dusknet_tuning -Wno-maybe-uninitialized)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ would otherwise park integers in vector registers, and spill the sums to make room.
  set(dusknet_tuning -mtune-ctrl=^inter_unit_moves_to_vec,^inter_unit_moves_from_vec)
endif()

# Compiles one table of microkernels, as one translation unit, into `namespace`. Further arguments are compiler flags.
function(dusknet_add_microkernels target source namespace isa)
  add_library(${target}_${namespace} OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/backends/cpu/simd/${source})
  dusknet_make_shareable(${target}_${namespace})
  target_include_directories(${target}_${namespace} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target}_${namespace} PRIVATE DUSKNET_ISA=${namespace} DUSKNET_ISA_NAME="${isa}")
  # -O2 in every build type: the templates rely on inlining, and -O3 only makes their loops longer.
  target_compile_options(${target}_${namespace} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_OPTIONS> -O2
                         -ffp-contract=fast -fopenmp-simd ${dusknet_tuning} ${ARGN})
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${namespace}>)
endfunction()

# The floats and the bytes of one width. `int8_isa` names the bytes' products without dot product instructions.
function(dusknet_add_isa target isa int8_isa)
  dusknet_add_microkernels(${target} floats/microkernels.cpp ${isa} ${isa} ${ARGN})
  dusknet_add_microkernels(${target} int8/microkernels.cpp ${isa}_int8 ${int8_isa} -DDUSKNET_INT8 ${ARGN})
endfunction()

function(dusknet_add_dot_products target namespace isa)
  dusknet_add_microkernels(${target} int8/dot_products.cpp ${namespace} ${isa} -DDUSKNET_INT8 ${ARGN})
endfunction()

function(dusknet_add_int16 target namespace isa)
  dusknet_add_microkernels(${target} int16/microkernels.cpp ${namespace}_int16 ${isa} -DDUSKNET_INT16 ${ARGN})
endfunction()

# Gives a target what the sources under src/backends need: OpenBLAS, and the microkernels for each instruction set.
function(dusknet_add_backends target)
  target_include_directories(${target} SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})

  # From the oldest to the newest: of two copies of an inline library function, the linker keeps the first.
  if(dusknet_is_arm)
    dusknet_add_isa(${target} neon neon)
    dusknet_add_dot_products(${target} neondot neondot -march=armv8.2-a+dotprod)
  else()
    set(avx2 -mavx2 -mfma)
    set(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mprefer-vector-width=512)
    dusknet_add_isa(${target} generic generic)
    dusknet_add_isa(${target} avx2 avx2 ${avx2})
    dusknet_add_isa(${target} avx512 avx512bw ${avx512})
    dusknet_add_dot_products(${target} avxvnni avxvnni ${avx2} -mavxvnni)
    dusknet_add_dot_products(${target} avx512vnni avx512 ${avx512} -mavx512vnni)
    dusknet_add_int16(${target} avx2 avx2 ${avx2})
    dusknet_add_int16(${target} avxvnni avxvnni ${avx2} -mavxvnni)
    dusknet_add_int16(${target} avx512 avx512bw ${avx512})
    dusknet_add_int16(${target} avx512vnni avx512 ${avx512} -mavx512vnni)
  endif()
endfunction()

dusknet_add_backends(dusknet)
