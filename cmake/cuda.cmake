# The cuda backend is in every build, so that the tests can run it on their emulator. These options add a real GPU.
option(DUSKNET_CUDA "Run on NVIDIA GPUs" OFF)
option(DUSKNET_CUDNN "Let the cuda backend use cuDNN" OFF)
set(DUSKNET_CUDA_ARCH all-major CACHE STRING "nvcc's -arch: all-major, native, or one such as sm_86")
if(NOT DUSKNET_CUDA_ARCH MATCHES "^(all|all-major|native|(sm|compute)_[0-9]+[a-z]?)$")
  message(FATAL_ERROR "ARCH cannot be '${DUSKNET_CUDA_ARCH}'; give all-major, native, or one such as sm_86.")
endif()

if(NOT DUSKNET_CUDA)
  if(DUSKNET_CUDNN)
    message(FATAL_ERROR "CUDNN=1 needs GPU=1.")
  endif()
  return()
endif()

# CMake's own support is of no use here: before 3.25.2 it has no C++20 for nvcc, and it finds no toolkit in wheels.
file(GLOB wheel_toolkits ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu13/bin)
find_program(DUSKNET_NVCC nvcc HINTS ${wheel_toolkits} PATHS /usr/local/cuda/bin NO_CACHE)
if(NOT DUSKNET_NVCC)
  message(FATAL_ERROR "GPU=1 needs nvcc. Put a CUDA toolkit on the PATH, or run `make cuda-toolkit`.")
endif()
file(REAL_PATH ${DUSKNET_NVCC} toolkit)
cmake_path(GET toolkit PARENT_PATH toolkit)
cmake_path(GET toolkit PARENT_PATH toolkit)
set(toolkit_folders ${toolkit} ${toolkit}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux ${toolkit}/../cudnn)

add_library(dusknet_nvidia OBJECT)
dusknet_make_shareable(dusknet_nvidia)
target_include_directories(dusknet_nvidia PRIVATE src)
target_link_libraries(dusknet_nvidia PRIVATE fmt::fmt)

# The library is loaded when the backend is first used, so the program need only know where to look.
function(dusknet_use_nvidia header library)
  find_path(header_folder ${header} HINTS ${toolkit_folders} PATH_SUFFIXES include NO_CACHE REQUIRED)
  find_library(library_file NAMES ${library} HINTS ${toolkit_folders} PATH_SUFFIXES lib64 lib NO_CACHE REQUIRED)
  cmake_path(GET library_file PARENT_PATH library_folder)
  target_include_directories(dusknet_nvidia SYSTEM PRIVATE ${header_folder})
  target_link_options(dusknet INTERFACE LINKER:-rpath,${library_folder})
endfunction()

file(GLOB nvidia_sources CONFIGURE_DEPENDS src/backends/cuda/nvidia/*.cpp)
dusknet_use_nvidia(cublas_v2.h "libcublas.so.13;cublas")
if(DUSKNET_CUDNN)
  dusknet_use_nvidia(cudnn.h libcudnn.so.9)
  list(FILTER nvidia_sources EXCLUDE REGEX "/without_cudnn\\.cpp$")
else()
  list(FILTER nvidia_sources EXCLUDE REGEX "/cudnn\\.cpp$")
endif()
target_sources(dusknet_nvidia PRIVATE ${nvidia_sources})

# A host function called from a kernel is only a warning to nvcc, which then leaves the call out.
# Warning 554 is about the conversion of a view to a constant one, where it is constant already.
set(kernels ${PROJECT_BINARY_DIR}/cuda_kernels.o)
add_custom_command(
  OUTPUT ${kernels}
  COMMAND ${DUSKNET_NVCC} -std=c++20 -O2 -arch=${DUSKNET_CUDA_ARCH} -lineinfo --expt-relaxed-constexpr
          --Werror all-warnings -diag-suppress 554 -Wno-deprecated-gpu-targets -ccbin ${CMAKE_CXX_COMPILER} -Xcompiler -fPIC
          -I${PROJECT_SOURCE_DIR}/src -MD -MF ${kernels}.d
          -c ${PROJECT_SOURCE_DIR}/src/backends/cuda/nvidia/launch.cu -o ${kernels}
  DEPENDS src/backends/cuda/nvidia/launch.cu
  DEPFILE ${kernels}.d
  COMMENT "Building the CUDA kernels for ${DUSKNET_CUDA_ARCH}")

find_library(cuda_runtime cudart_static HINTS ${toolkit_folders} PATH_SUFFIXES lib64 lib NO_CACHE REQUIRED)
target_sources(dusknet PRIVATE $<TARGET_OBJECTS:dusknet_nvidia> ${kernels})
target_link_libraries(dusknet PRIVATE ${cuda_runtime} rt)
set_property(SOURCE src/backends/cuda/cuda.cpp PROPERTY COMPILE_DEFINITIONS DUSKNET_CUDA)
