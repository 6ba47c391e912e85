#pragma once

#include <vector>

#include "backends/cpu/convolution/epilogue.h"
#include "backends/cpu/winograd/layout.h"

// Winograd's three steps. The first and the last take one tile at a time.

namespace dusknet::cpu {

/// The convolution's outputs that a tile computes.
struct Tile {
    Range rows;
    Range columns;
    int first_pixel;  // of the output, after the pool
};

/// Tiles that are multiplied together. Only a tall tile has the last rows of points, and only a wide one the last
/// columns. They are sorted so that the tiles of any one point are side by side:
///
///     tall only | tall and wide | wide only | neither
///     <--------- tall --------->
///                <--------- wide ---------->
struct TileBlock {
    std::vector<Tile> tiles;
    Range tall;
    Range wide;
};

std::vector<TileBlock> make_blocks(const WinogradLayout& layout);

/// In int16 a tile is first evaluated into [point][depth] floats. These are the offsets of its rows and their vectors.
struct TileRounding {
    explicit TileRounding(const WinogradLayout& layout);

    std::vector<int32_t> row_offsets;
    std::vector<int32_t> vector_offsets;
};

/// The floats of scratch that `transform_inputs` needs.
size_t patch_size(const WinogradLayout& layout);

/// Evaluates what a block's tiles read, into `inputs`: [point][depth / lanes][tile][lanes].
void transform_inputs(const WinogradLayout& layout, const TileBlock& block, const TileRounding& rounding,
                      const TensorView& image, Word* inputs, float* patch);

/// Interpolates the output from `sums`: [point][tile][filter of the panel]. The weights start with the bias.
void transform_outputs(const WinogradLayout& layout, const TileBlock& block, const float* sums, Range filters,
                       const Epilogue& epilogue, const Call& call);

// The middle step: at each point, a block's inputs times a panel of filters.

/// Writes a panel, raw or transformed as the layout says.
void pack_panel(const WinogradLayout& layout, const FoldedWeights& weights, Range filters, Word* panel);

/// The words of scratch that the products need for a chunk of raw weights.
size_t chunk_size(const WinogradLayout& layout);

/// The products of one block with one panel.
struct PanelProduct {
    const WinogradLayout& layout;
    const TileBlock& block;
    const Word* inputs;
    int width;  // of the panel
    float* sums;
    Word* scratch;  // of `chunk_size`

    void multiply(const Word* panel) const;

private:
    void multiply_by_transformed(const Word* panel) const;
    void multiply_by_raw(const Word* weights, Range chunk) const;
    void multiply_row(int row, Range chunk, const Word* weights, Lookahead& ahead) const;
};

}  // namespace dusknet::cpu
