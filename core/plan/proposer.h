// Where a candidate scale comes from: a method, a range that the user set, or an imported file.
#pragma once

#include "core/methods/registry.h"

#include <variant>

namespace calibscope {

/// One layer's entry in a file of scales. Some formats leave part of the answer to the scheme. It may `refuse`.
using ScaleRule = std::function<Proposal(const Scheme&)>;

/// A file of scales from elsewhere, matched to a dump.
struct ImportedScales {
    std::string id; ///< What a plan calls it.
    std::string description;
    std::map<std::string, ScaleRule> byLayer;

    /// It will `refuse` where the file has no usable entry.
    Proposal entryOf(const std::string& layer, const Scheme& scheme) const;
    /// Empty there instead, for callers that leave it to the analysis to say why.
    std::optional<Proposal> findEntry(const std::string& layer, const Scheme& scheme) const;
};

/// Two are equal only if they come from the same loading of a plugin or a file.
struct Proposer {
    using MethodPointer = std::shared_ptr<const Method>;
    using ImportPointer = std::shared_ptr<const ImportedScales>;

    std::string label;
    /// Empty if nothing of that name is loaded.
    std::variant<std::monostate, MethodPointer, Range, ImportPointer> origin;

    static Proposer byHand(Range range) { return {std::string(manualLabel), range}; }

    /// Each is null unless it is of that kind.
    MethodPointer method() const;
    const Range* range() const { return std::get_if<Range>(&origin); }
    const ImportedScales* file() const;

    bool operator==(const Proposer&) const = default;
};

/// All that a plan's labels can name.
struct Proposers {
    MethodRegistry methods;
    std::vector<Proposer::ImportPointer> imports;

    Proposer find(const std::string& label) const;
    /// Throws UsageError for an unknown name or option.
    Proposer require(const std::string& label) const;
};

} // namespace calibscope
