// Bounds on the text files that users give us. docs/files.md states them.
#pragma once

#include <cstddef>

namespace calibscope::limits {

constexpr size_t textBytes = size_t{256} << 20;
constexpr size_t jsonNesting = 16;
constexpr size_t jsonValues = 32'000'000;
/// Keys of JSON objects, or lines of any other table.
constexpr size_t textEntries = 10'000'000;
/// In an imported table.
constexpr size_t unusableEntries = 100'000;

} // namespace calibscope::limits
