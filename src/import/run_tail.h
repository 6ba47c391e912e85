#pragma once

#include <vector>

#include "core/thread_pool.h"
#include "import/tail.h"

namespace dusknet::importer {

/// The file's outputs, from one array for each of the tail's feeds. An Error names the node, but not the file.
std::vector<Array> run_tail(const Tail& tail, std::vector<Array> feeds, ThreadPool& thread_pool);

}  // namespace dusknet::importer
