#include "core/error.h"

#include <new>
#include <utility>

namespace dusknet {

std::string Diagnostic::text() const {
    std::string place = where.file;
    if (where.line > 0) place.append(":").append(std::to_string(where.line));
    return (place.empty() ? "" : place + ": ") + problem + (remedy.empty() ? "" : "; " + remedy);
}

Error::Error(Diagnostic diagnostic) : std::runtime_error(diagnostic.text()), diagnostic_(std::move(diagnostic)) {}

Error::Error(Location where, std::string problem, std::string remedy)
    : Error(Diagnostic{std::move(where), std::move(problem), std::move(remedy)}) {}

Error::Error(std::string problem, std::string remedy) : Error({}, std::move(problem), std::move(remedy)) {}

void rethrow_as_error() {
    try {
        throw;
    } catch (const Error&) {
        throw;
    } catch (const std::bad_alloc&) {
        throw Error("out of memory", "try a smaller size or fewer threads");
    } catch (const std::exception& error) {
        throw Error(error.what());
    }
}

}  // namespace dusknet
