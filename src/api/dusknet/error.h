#pragma once

#include <stdexcept>
#include <string>

// Marks what the shared library exports.
#define DUSKNET_API [[gnu::visibility("default")]]

namespace dusknet {
inline namespace api {

/// A place in a user's file. The line counts from 1; 0 means the file as a whole.
struct Location {
    std::string file;
    int line = 0;
};

/// Something wrong with the user's input: the content of an error or of a warning.
struct Diagnostic {
    Location where;
    std::string problem;
    std::string remedy;
    bool is_misspelling = false;  // the remedy names the word that was probably meant

    /// "file:line: problem; remedy", without the parts that are empty.
    DUSKNET_API std::string text() const;
};

/// The one type that is thrown. Its text names the file, the cause and the remedy.
class DUSKNET_API Error : public std::runtime_error {
public:
    explicit Error(Diagnostic diagnostic);
    Error(Location where, std::string problem, std::string remedy);
    explicit Error(std::string problem, std::string remedy = {});

    const Diagnostic& diagnostic() const { return diagnostic_; }

private:
    Diagnostic diagnostic_;
};

}  // namespace api
}  // namespace dusknet
