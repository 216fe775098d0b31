#pragma once

#include "core/tensors/dump.h"

#include <unordered_map>

namespace calibscope {

/// Which layers take their scale from another, as the dump records of its graph: the output of a MaxPool from its
/// input, or the input of a ReLU from its output. Copies are cheap.
class ScaleOwners {
public:
    ScaleOwners() = default;
    /// A tie to a layer that the dump lacks, or one that leads in a circle, does not count.
    explicit ScaleOwners(const Dump& dump);

    bool isEmpty() const { return !m_owners || m_owners->empty(); }
    /// The layer itself, if it owns its scale.
    std::string of(const std::string& layer) const;

    /// They are facts of the dump, so they make no two plans differ.
    bool operator==(const ScaleOwners&) const { return true; }

private:
    std::shared_ptr<const std::unordered_map<std::string, std::string>> m_owners;
};

} // namespace calibscope
