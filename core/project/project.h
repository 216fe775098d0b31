// A piece of work as it is saved: which dumps, how to read them, and the user's choices.
#pragma once

#include "core/project/plan.h"

namespace calibscope {

/// Files that go with a dump. Those that are not given are empty.
struct SideFiles {
    std::vector<Path> imports; ///< Scales from elsewhere, each shown as a candidate.
    Path sensitivity;
    Path nameMap;

    std::vector<Path> all() const;
    bool operator==(const SideFiles&) const = default;
};

struct Project {
    std::vector<Path> inputs;
    std::vector<Path> heldOut;
    ReadOptions reading;
    Plan plan;
    uint64_t sampleCount = 0; ///< When it was saved. If that changes, exclusions may name other inputs.
    SideFiles side;

    /// Drops the choices that no longer apply to the dump. Returns what the user should know of that, if anything.
    std::optional<Warning> adaptTo(const Dump& dump);

    bool operator==(const Project&) const = default;
};

constexpr std::string_view projectExtension = ".calibscope";

/// By its extension or its first bytes.
bool isProjectFile(const Path& path);

/// Paths are stored relative to `folder`, where the file will be.
std::string projectText(const Project& project, const Path& folder);

/// Throws Malformed.
Project parseProject(std::string_view text, const Path& folder);

/// Throws Error.
Project loadProject(const Path& file);

/// Every file that the dump is read from.
std::vector<Path> filesOf(const Dump& dump);

} // namespace calibscope
