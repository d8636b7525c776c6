#pragma once

#include "core/backends/matrix/tile.hpp"

namespace convoy::backends::matrix {

// What gather_run.hpp lists, from gathered tiles or from slabs
size_t covers_gather(const Site& site, Instruction instruction);
Recipe build_gather(const Site& site, Instruction instruction, const Tile& tile);
std::vector<Tile> gather_tiles(const Site& site, Instruction instruction);
std::vector<Tile> slab_product_tiles(const Site& site, Instruction instruction);  // none where slabs cannot serve
bool slab_product_is_faster(const Site& site);
std::vector<Tile> narrow_tiles(const Site& site, Instruction instruction);  // likewise

// [JoinChannels] ConvWeightGradient, and on narrow tiles [NormalizeGradient] ConvWeightGradient
size_t covers_weight_gradient(const Site& site, Instruction instruction);
Recipe build_weight_gradient(const Site& site, Instruction instruction, const Tile& tile);
std::vector<Tile> weight_gradient_tiles(const Site& site, Instruction instruction);
std::vector<Tile> slab_weight_gradient_tiles(const Site& site, Instruction instruction);  // likewise
bool slab_weight_gradient_is_faster(const Site& site);
std::vector<Tile> narrow_weight_gradient_tiles(const Site& site, Instruction instruction);

// [JoinChannels of q, k and v] Attend, or [that JoinChannels] AttendGradient [a SliceChannels for each of the three]
size_t covers_attention(const Site& site, Instruction instruction);
std::vector<Tuning> attention_tunings(const Site& site, Instruction instruction);
Recipe build_attention(const Site& site, Instruction instruction, const Tuning& tuning);

size_t covers_matmul(const Site& site, Instruction instruction);
Recipe build_matmul(const Site& site, Instruction instruction);

// Convolve [Activate], for a dense layer with a long sum and few outputs
size_t covers_deep_dense(const Site& site, Instruction instruction);
Recipe build_deep_dense(const Site& site, Instruction instruction);

}  // namespace convoy::backends::matrix
