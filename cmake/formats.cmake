find_package(ZLIB REQUIRED)
# For SHA-256. The archive comes first: a shared library would have to be loaded at every start.
find_library(MD_LIBRARY NAMES libmd.a md REQUIRED)
target_link_libraries(dusknet PRIVATE ZLIB::ZLIB ${MD_LIBRARY})
