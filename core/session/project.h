// A piece of work as it is saved: which files, how to read them, and the user's choices.
#pragma once

#include "core/session/attachments.h"
#include "core/session/model_source.h"

namespace calibscope {

struct ProjectInputs {
    std::vector<Path> inputs;
    std::vector<Path> heldOut;
    ReadOptions reading;
    AttachedFiles attached;
    ModelSource model;

    bool operator==(const ProjectInputs&) const = default;
};

struct Project : ProjectInputs {
    Plan plan;
    uint64_t sampleCount = 0; ///< When it was saved. If that changes, exclusions may name other inputs.

    bool operator==(const Project&) const = default;
};

constexpr std::string_view projectExtension = ".calibscope";
constexpr std::string_view projectFormat = "calibscope-project";

/// The "format" of one of our JSON files, or `projectFormat` if it has that extension. Else it is empty.
std::string formatOf(const Path& path);

/// Whether the user's inputs are one of our JSON files. If that is no project, `loadProject` says what it is.
bool namesProjectFile(std::span<const Path> inputs);

/// Paths are stored relative to `folder`, where the file will be.
std::string projectText(const Project& project, const Path& folder);

/// Throws Malformed.
Project parseProject(std::string_view text, const Path& folder);

/// Throws Error.
Project loadProject(const Path& file);

} // namespace calibscope
