find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)
find_package(JPEG REQUIRED)
# These two are loaded on first use, so only their headers are needed.
find_path(TIFF_INCLUDE_DIR tiffio.h REQUIRED)
find_path(WEBP_INCLUDE_DIR webp/demux.h REQUIRED)
find_file(DUSKNET_FONT DejaVuSans-Bold.ttf
  PATHS /usr/share/fonts PATH_SUFFIXES truetype/dejavu dejavu-sans-fonts dejavu TTF truetype REQUIRED)

target_include_directories(dusknet SYSTEM PUBLIC ${STB_INCLUDE_DIR})
target_include_directories(dusknet SYSTEM PRIVATE ${TIFF_INCLUDE_DIR} ${WEBP_INCLUDE_DIR})
target_link_libraries(dusknet PRIVATE ${EXIF_LIBRARY} JPEG::JPEG)
dusknet_link_system_library(dusknet deflate)
set_source_files_properties(src/image/text.cpp PROPERTIES
  COMPILE_DEFINITIONS DUSKNET_FONT="${DUSKNET_FONT}" OBJECT_DEPENDS ${DUSKNET_FONT})
# While floating-point operations may trap, the compiler will not turn a choice between them into vector code.
set_source_files_properties(src/image/recolour.cpp src/image/degrade.cpp PROPERTIES
  COMPILE_OPTIONS -fno-trapping-math SKIP_PRECOMPILE_HEADERS ON)
