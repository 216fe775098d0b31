// The files that go with a dump, read and matched to it.
#pragma once

#include "core/findings/trace.h"
#include "core/formats/name_map.h"
#include "core/plan/sensitivity.h"

namespace calibscope {

/// Those that are not given are empty.
struct AttachedFiles {
    std::vector<Path> imports; ///< Scales from elsewhere, each shown as a candidate.
    Path sensitivity;
    Path nameMap;
    Path trace;

    std::vector<Path> all() const;
    bool operator==(const AttachedFiles&) const = default;
};

/// Immutable, and cheap to copy.
class Attachments {
public:
    enum class IfUnreadable { Warn, Throw };

    const AttachedFiles& files() const { return m_files; }
    const NameMap& names() const;
    const Sensitivity& sensitivity() const;
    /// Null if there is none.
    const Trace* trace() const;
    std::vector<Proposer::ImportPointer> imports() const;
    std::vector<Warning> warnings() const;

    /// Reads the files that are new or have changed. The others stay the very same objects, so results that rest
    /// on them still hold. `ifNew` decides about a file that is not attached yet; one that is only ever warns.
    Attachments with(const AttachedFiles& files, const Dump& dump, IfUnreadable ifNew) const;

    bool operator==(const Attachments&) const = default;

private:
    template <typename Content>
    struct Loaded;
    template <typename Content>
    using Shared = std::shared_ptr<const Loaded<Content>>;

    AttachedFiles m_files;
    Shared<NameMap> m_names;
    Shared<Sensitivity> m_sensitivity;
    Shared<Trace> m_trace;
    std::vector<Shared<ImportedScales>> m_imports;
};

} // namespace calibscope
