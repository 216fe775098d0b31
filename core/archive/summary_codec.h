// One layer's Summary as a record of a summary file. docs/files.md describes it.
#pragma once

#include "core/summary/summary.h"

#include <string>

namespace calibscope::archive {

std::string encodeSummary(const Summary& summary);

/// Throws Malformed unless the parts agree with each other as those of a real Summary do, since the methods rely
/// on that.
Summary decodeSummary(std::string_view bytes);

/// What it knows of token positions. That is a record of its own, so that release 0.1 still reads the file.
std::string encodeTokens(const Summary& summary);
/// Adds it to the Summary that it was made from. Throws Malformed.
void decodeTokens(std::string_view bytes, Summary& summary);

} // namespace calibscope::archive
