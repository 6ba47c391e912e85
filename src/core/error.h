#pragma once

#include "api/dusknet/error.h"

namespace dusknet {

/// Throws the exception that is being handled again, as an Error if it is one of the standard library's. A public
/// function calls it for its own work, and lets what a caller's callback throws pass.
[[noreturn]] void rethrow_as_error();

}  // namespace dusknet
