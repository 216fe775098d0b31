// From flags to a project. Flags outrank what a project file says.
#pragma once

#include "app/cli/arguments.h"
#include "core/formats/side_data.h"

namespace calibscope::cli {

MethodRegistry registryFor(const Arguments& arguments);

/// All that can be settled without the dump. Throws UsageError or Error.
Project projectFor(const Arguments& arguments, const MethodRegistry& methods);

void applySideFlags(const Arguments& arguments, SideFiles& files);

/// Once `applySideFlags` has been, and `methods` holds the imported files. Throws UsageError.
void applyMethodFlags(const Arguments& arguments, const MethodRegistry& methods, Project& project);

/// Says which layers it widened. Throws UsageError.
void widen(const std::string& amount, const SideData& side, const Dump& dump, Plan& plan);

/// The flags that name layers and samples. Throws UsageError if one names none.
void applyLayerFlags(const Arguments& arguments, const Dump& dump, Plan& plan);

/// For each `--layer` that matches nothing, and each `--override` that reaches none of the layers they select.
std::vector<Warning> unmatchedPatterns(const Arguments& arguments, const Dump& dump, const Plan& plan);

/// The flags that would take a warning's or a finding's advice, or nothing.
std::string flagsFor(const Warning& warning, const ReadOptions& current);
std::string flagsFor(const Finding& finding);

} // namespace calibscope::cli
