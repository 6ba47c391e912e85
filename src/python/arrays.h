#pragma once

#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

#include "python/bindings.h"

namespace dusknet::python {

/// A NumPy array that owns `values`.
template <class T>
nb::object array_of(std::vector<T> values, std::initializer_list<size_t> shape) {
    auto held = std::make_unique<std::vector<T>>(std::move(values));
    T* const data = held->data();
    const nb::capsule owner(held.release(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
    return nb::ndarray<nb::numpy, T>(data, shape, owner).cast();
}

}  // namespace dusknet::python
