#pragma once

#include "core/formats/name_map.h"
#include "core/project/project.h"
#include "core/project/sensitivity.h"

namespace calibscope {

/// What a project's side files hold, matched to its dump.
struct SideData {
    std::vector<Method> tables;
    Sensitivity sensitivity;
    NameMap names;
    std::string namesFailure; ///< If set, nothing may be exported: it would carry the wrong names.
    std::vector<Warning> warnings;

    std::optional<double> harmOf(const std::string& layer) const;
};

/// Throws Error for a file that cannot be read, unless it is also in `dispensable`: then it warns. So a project
/// opens although a file that it names is gone.
SideData loadSideData(const SideFiles& files, const Dump& dump, const SideFiles& dispensable = {});

} // namespace calibscope
