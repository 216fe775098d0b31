// Bounds on what a dump may ask of us. docs/dumps.md states them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace calibscope::limits {

constexpr size_t objects = 1'000'000;
constexpr size_t layers = 200'000;
constexpr size_t nesting = 256;
constexpr uint64_t chunkBytes = uint64_t{2} << 30;
constexpr uint64_t npyHeaderBytes = uint64_t{1} << 20;
/// The format's own.
constexpr uint64_t safetensorsHeaderBytes = 100'000'000;
/// Chunks of a partly written dataset, or tiles of a partly mapped virtual one: these are listed one by one.
constexpr uint64_t listedTiles = 4'000'000;
/// Smoothing and bias correction keep some hundred bytes for each index of the kernel axis.
constexpr uint64_t kernelLength = uint64_t{1} << 20;
/// In looking for dumps that a folder's own hide: so many other files are looked at, and the first also opened.
constexpr size_t entriesSearched = 50'000;
constexpr size_t entriesOpened = 2'000;

} // namespace calibscope::limits
