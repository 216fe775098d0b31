// The files that scales are exported to and imported from. docs/formats.md says what each can hold.
#pragma once

#include "core/base/json_reader.h"
#include "core/project/overview.h"

namespace calibscope {

/// Something that a format needs to be told. Its flag is `--FORMAT-NAME`.
struct FormatOption {
    std::string_view name;
    std::string_view help;
    std::string_view byDefault;
    /// Throws UsageError.
    void (*check)(std::string_view value);
};

/// A file of scales, as it was read.
struct ScaleFile {
    std::string_view text;
    std::optional<JsonNode> json; ///< If it is a JSON object.
};

/// One layer's entry in such a file. Some formats leave part of the answer to the scheme. It may `refuse`.
using ScaleRule = std::function<Proposal(const Scheme&)>;
using ScaleRules = std::map<std::string, ScaleRule>;

struct ScaleFormat {
    std::string_view id;
    std::string_view title;
    std::string_view extension;
    /// Throws an Error that names the layers and the remedy, if it cannot express them.
    std::string (*write)(const ScaleTable&, std::string_view option);
    /// Optional. Gives nothing for a file of another format. Throws Malformed.
    std::optional<ScaleRules> (*read)(const ScaleFile&) = nullptr;
    /// Optional. What the user must do for this export to take effect.
    std::string (*advise)(const ScaleTable&) = nullptr;
    std::optional<FormatOption> option;
};

/// The first is the default.
std::span<const ScaleFormat> scaleFormats();
/// Throws UsageError.
const ScaleFormat& findScaleFormat(std::string_view id);

ScaleFormat jsonFormat();
ScaleFormat csvFormat();
ScaleFormat onnxRuntimeFormat();
ScaleFormat onnxRuntimeCalibrationFormat();
ScaleFormat aimet061Format();
ScaleFormat aimet100Format();
ScaleFormat aimet200Format();
ScaleFormat tensorRtFormat();
ScaleFormat ppqFormat();
ScaleFormat paddleFormat();

} // namespace calibscope
