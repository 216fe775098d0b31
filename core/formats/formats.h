// The files that scales are exported to and imported from. docs/formats.md says what each can hold.
#pragma once

#include "core/formats/scale_rules.h"
#include "core/formats/scale_table.h"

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
    std::string_view bytes;       ///< If it is binary.
    std::string_view text;        ///< If it is not.
    std::optional<JsonNode> json; ///< If that is a JSON object.
};

struct ScaleFormat {
    std::string_view id;
    std::string_view title;
    std::string_view extension;
    /// Throws an Error that names the layers and the remedy, if it cannot express them.
    std::string (*write)(const ScaleTable&, std::string_view option);
    /// Returns false for a file of another format. Throws Malformed if the file as a whole is. Optional.
    bool (*read)(const ScaleFile&, ScaleRules&);
    /// Optional. What the user must do for this export to take effect.
    std::string (*advise)(const ScaleTable&) = nullptr;
    std::optional<FormatOption> option;
    bool holdsSmoothing = false;
    bool holdsDynamic = false;
    bool isBinary = false;
};

/// In the metadata of the safetensors files that we write, which tells them from models and dumps.
constexpr std::string_view safetensorsMark = "calibscope-scales";

/// Those that can be exported. The first is the default.
std::span<const ScaleFormat> scaleFormats();
/// Those, and the ones that are only read, which have no id. A file is of the first that takes it.
std::span<const ScaleFormat> importFormats();
/// Throws UsageError.
const ScaleFormat& findScaleFormat(std::string_view id);

ScaleFormat jsonFormat();
ScaleFormat csvFormat();
bool readCsv(const ScaleFile& file, ScaleRules& rules);
ScaleFormat onnxRuntimeFormat();
ScaleFormat onnxRuntimeCalibrationFormat();
ScaleFormat onnxRuntimeTableFormat();
ScaleFormat onnxRuntimeFlatBufferFormat();
ScaleFormat aimet061Format();
ScaleFormat aimet100Format();
ScaleFormat aimet200Format();
ScaleFormat tensorRtFormat();
ScaleFormat ppqFormat();
ScaleFormat paddleFormat();
ScaleFormat compressedTensorsFormat();

} // namespace calibscope
