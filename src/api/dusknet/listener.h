#pragma once

#include <cstddef>
#include <string>

#include "error.h"

namespace dusknet {
inline namespace api {

/// Hears of a call as it goes, since the library never prints. What one of these functions throws ends the call.
/// They are called on the caller's thread, unless a capability says otherwise.
class DUSKNET_API Listener {
public:
    virtual ~Listener() = default;

    /// Something that the library decided, such as rounding a size.
    virtual void note(const std::string& /*text*/) {}

    /// Something odd about the input, such as a misspelt key.
    virtual void warn(const Diagnostic& /*warning*/) {}

    /// One bad input among many, such as an unreadable image. The call goes on if this returns.
    virtual void fault(const Diagnostic& error) { throw Error(error); }

    /// What the call is doing now, as one line.
    virtual void stage(const std::string& /*text*/) {}

    /// How many images of a pass are done, from 0 to `total`.
    virtual void progress(std::size_t /*done*/, std::size_t /*total*/) {}

    /// Asked often, from any of their threads, by `train`, `sweep`, `detect_video`, `profile`, `new_project` and
    /// `check`. To end another call, throw from `progress`.
    virtual bool should_stop() { return false; }
};

/// The listener of a call that is given none.
inline Listener& no_listener() {
    static Listener silent;
    return silent;
}

}  // namespace api
}  // namespace dusknet
