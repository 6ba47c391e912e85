find_package(OpenBLAS REQUIRED CONFIG)

set(dusknet_isas generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # From the oldest to the newest: of two copies of an inline library function, the linker keeps the first.
  list(APPEND dusknet_isas avx2 avx512)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # g++ would otherwise park integers in vector registers, and spill the sums to make room.
    set(dusknet_tuning -mtune-ctrl=^inter_unit_moves_to_vec,^inter_unit_moves_from_vec)
  endif()
  set(dusknet_avx2_flags -mavx2 -mfma)
  set(dusknet_avx512_flags -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mprefer-vector-width=512)
endif()

# Gives a target what the sources under src/backends need: OpenBLAS, and the microkernels for each instruction set.
function(dusknet_add_backends target)
  target_include_directories(${target} SYSTEM PRIVATE ${OpenBLAS_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})

  file(GLOB simd_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/backends/cpu/simd/*.cpp)
  foreach(isa IN LISTS dusknet_isas)
    add_library(${target}_${isa} OBJECT EXCLUDE_FROM_ALL ${simd_sources})
    target_include_directories(${target}_${isa} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(${target}_${isa} PRIVATE DUSKNET_ISA=${isa} DUSKNET_ISA_NAME="${isa}")
    # -O2 in every build type: the templates rely on inlining, and -O3 only makes their loops longer.
    target_compile_options(${target}_${isa} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_OPTIONS> -O2
                           -ffp-contract=fast -fopenmp-simd ${dusknet_tuning} ${dusknet_${isa}_flags})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_${isa}>)
  endforeach()
endfunction()

dusknet_add_backends(dusknet)
