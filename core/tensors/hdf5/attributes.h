#pragma once

#include "core/tensors/hdf5/library.h"

#include <optional>
#include <vector>

namespace calibscope::hdf5 {

/// An object's single-valued attributes. One of another type, or one that cannot be read, counts as absent.
class Attributes {
public:
    explicit Attributes(hid_t object);

    const std::vector<std::string>& names() const { return m_names; }
    bool has(std::string_view name) const;
    std::optional<std::string> text(const std::string& name) const;
    std::optional<int64_t> integer(const std::string& name) const;
    std::optional<double> number(const std::string& name) const;

private:
    Handle openSingle(const std::string& name) const;
    template <typename Number>
    std::optional<Number> readAs(hid_t type, const std::string& name) const;

    hid_t m_object;
    std::vector<std::string> m_names;
};

} // namespace calibscope::hdf5
