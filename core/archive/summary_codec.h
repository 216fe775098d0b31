// One layer's Summary as a record of a summary file. docs/files.md describes it.
#pragma once

#include "core/summary/summary.h"

#include <string>

namespace calibscope::archive {

/// The record does not say whether its layer has a token axis; the catalog does.
std::string encodeSummary(const Summary& summary, bool hasTokens = false);

/// Throws Malformed unless the parts agree with each other as those of a real Summary do, since the methods rely
/// on that.
Summary decodeSummary(std::string_view bytes, bool hasTokens = false);

} // namespace calibscope::archive
