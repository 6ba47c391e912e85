#pragma once

#include <vector>

#include "dataset/sampler.h"
#include "graph/graph.h"
#include "graph/parameter_store.h"

// An exported network has its batch norms folded into its convolutions. Without them it trains only at a low rate.

namespace dusknet {

/// The [convolutional] layers that a batch norm would follow in training: all but those that give the predictions, and
/// those of one pixel. None if a convolution of the graph has its own.
std::vector<int> layers_with_folded_norm(const Graph& graph);

/// Fills `store`, which has the arrays of `folded` and a batch norm for each of its `layers_with_folded_norm`, so that
/// both compute the same. The means and variances are those of the sampler's first images, and so the first step of
/// training, which takes them from its mini-batch, computes nearly the same too.
void restore_batch_norm(Graph folded, const Parameters& parameters, const Sampler& sampler, int threads,
                        ParameterStore& store);

}  // namespace dusknet
