// The one place where the stb libraries are compiled.

#include <cstdlib>

#include "image/huge_pages.h"

#define STBI_MALLOC(bytes) dusknet::on_huge_pages(std::malloc(bytes), bytes)
#define STBI_REALLOC std::realloc
#define STBI_FREE std::free
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_BMP
#define STBI_ONLY_GIF
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#include <stb_image.h>

#define STB_TRUETYPE_IMPLEMENTATION
#include <stb_truetype.h>
