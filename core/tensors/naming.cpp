#include "core/tensors/naming.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace calibscope {
namespace {

using namespace std::string_view_literals;

enum class Unit { None, Batch, Sample };

template <size_t Size>
bool isOneOf(std::string_view word, const std::array<std::string_view, Size>& words)
{
    return std::ranges::find(words, word) != words.end();
}

/// Not "epoch": the weights differ between epochs.
Unit unitOf(std::string_view word)
{
    if (isOneOf(word, std::array{"batch"sv, "step"sv, "iter"sv, "iteration"sv, "rank"sv, "shard"sv}))
        return Unit::Batch;
    if (isOneOf(word, std::array{"sample"sv, "example"sv, "sentence"sv, "prompt"sv, "image"sv, "img"sv}))
        return Unit::Sample;
    return Unit::None;
}

Unit unitOfPlural(std::string_view word)
{
    if (word == "batches")
        return Unit::Batch;
    return unitOf(word.ends_with('s') ? word.substr(0, word.size() - 1) : word);
}

/// What comes before a final number and its optional separator; empty if there is no number.
std::string_view beforeNumber(std::string_view text, std::string_view separators)
{
    std::string_view stem = text.substr(0, text.find_last_not_of("0123456789") + 1);
    if (stem.size() == text.size() || stem.empty())
        return {};
    if (separators.find(stem.back()) != std::string_view::npos)
        stem.remove_suffix(1);
    return stem;
}

/// `name` is in lower case.
bool isMediaFile(std::string_view name, bool ambiguousToo)
{
    // Each has images, then audio, then video.
    constexpr std::string_view suffixes = ".apng.avif.bmp.dicom.gif.heic.heif.jfif.jpeg.jpg.png.tif.tiff.webp"
                                          ".aiff.flac.m4a.ogg.opus.wav"
                                          ".3gp.avi.m4v.mkv.mp4.mpeg.webm.wmv.";
    constexpr std::string_view ambiguous =
        ".arw.cr2.dcm.dng.exr.hdr.ico.j2k.jp2.jpe.jxl.mhd.nef.nii.nrrd.pam.pbm.pfm.pgm"
        ".pnm.ppm.psd.raw.svg.svs.tga"
        ".aac.ac3.aif.aifc.amr.ape.au.caf.m4b.mid.midi.mka.mp3.oga.pcm.sph.wave.weba.wma"
        ".3g2.asf.flv.h264.h265.hevc.m2ts.mjpeg.mjpg.mov.mpg.mts.mxf.ogv.ts.vob.y4m.yuv.";
    if (name.ends_with(".nii.gz"))
        return true;
    const size_t dot = name.rfind('.');
    if (dot == std::string_view::npos)
        return false;
    const std::string key = std::string(name.substr(dot)) + '.';
    return suffixes.find(key) != std::string_view::npos ||
           (ambiguousToo && ambiguous.find(key) != std::string_view::npos);
}

} // namespace

bool areNamedAfterFiles(std::span<const Entry> entries)
{
    const auto isFileName = [](const std::string& component) { return isMediaFile(asciiLower(component), true); };
    size_t datasets = 0;
    size_t named = 0;
    const std::string* first = nullptr;
    bool several = false;
    for (const Entry& entry : entries) {
        if (entry.skip)
            continue;
        ++datasets;
        const auto name = std::ranges::find_if(entry.path, isFileName);
        if (name == entry.path.end() || !entry.annotations.name.empty())
            continue;
        ++named;
        first = first ? first : &*name;
        several |= *name != *first;
    }
    return several && 2 * named > datasets;
}

PathReading readPath(std::span<const std::string> path, std::optional<size_t> batchLevel, bool namedAfterFiles)
{
    constexpr std::string_view batchSuffix = "_batch";
    PathReading reading;
    for (size_t depth = 0; depth < path.size(); ++depth) {
        const std::string lower = asciiLower(path[depth]);
        Unit unit = isMediaFile(lower, namedAfterFiles) ? Unit::Sample : unitOf(beforeNumber(lower, "_-.= "));
        if (unit == Unit::None && depth == batchLevel) {
            unit = Unit::Batch;
        } else if (unit == Unit::None && depth + 1 < path.size() && isDigits(path[depth + 1])) {
            unit = unitOfPlural(lower);
            depth += unit == Unit::None ? 0 : 1;
        }
        if (unit != Unit::None) {
            reading.batch += path[depth] + "/";
            reading.isOneSample |= unit == Unit::Sample;
        } else if (const auto stem = beforeNumber(lower, "_");
                   stem.ends_with(batchSuffix) && stem != batchSuffix) {
            reading.batch += path[depth].substr(stem.size()) + "/";
            reading.layer.push_back(path[depth].substr(0, stem.size() - batchSuffix.size()));
        } else {
            reading.layer.push_back(path[depth]);
        }
    }
    return reading;
}

bool namesSideData(std::string_view component)
{
    const std::string lower = asciiLower(component);
    return lower.ends_with("_id") || lower.ends_with("_ids") ||
           isOneOf(lower, std::array{"label"sv, "labels"sv, "target"sv, "targets"sv, "id"sv, "ids"sv, "index"sv,
                                     "indices"sv, "lengths"sv, "coords"sv, "attention_mask"sv});
}

bool holdsNumberedLayers(std::string_view component)
{
    const std::string lower = asciiLower(component);
    return beforeNumber(lower, "") == "layer" ||
           isOneOf(lower, std::array{"features"sv, "classifier"sv, "layer"sv, "layers"sv, "block"sv, "blocks"sv,
                                     "stage"sv, "stages"sv, "encoder"sv, "decoder"sv, "h"sv, "hidden_states"sv});
}

} // namespace calibscope
