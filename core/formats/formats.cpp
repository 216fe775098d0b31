#include "core/formats/formats.h"

#include "core/base/text.h"

#include <fmt/core.h>

#include <array>

namespace calibscope {

std::span<const ScaleFormat> scaleFormats()
{
    static const std::array all{
        jsonFormat(),     csvFormat(),      onnxRuntimeFormat(),       onnxRuntimeCalibrationFormat(),
        aimet061Format(), aimet100Format(), aimet200Format(),          tensorRtFormat(),
        ppqFormat(),      paddleFormat(),   compressedTensorsFormat(),
    };
    return all;
}

std::span<const ScaleFormat> importFormats()
{
    static const std::array all{
        // These have a mark of their own.
        jsonFormat(),
        aimet061Format(),
        aimet100Format(),
        aimet200Format(),
        ppqFormat(),
        tensorRtFormat(),
        csvFormat(),
        onnxRuntimeFlatBufferFormat(),
        // These are known by the look of their entries, which a part of another format may share.
        onnxRuntimeFormat(),
        onnxRuntimeCalibrationFormat(),
        paddleFormat(),
        onnxRuntimeTableFormat(),
    };
    return all;
}

const ScaleFormat& findScaleFormat(std::string_view id)
{
    std::vector<std::string> ids;
    for (const ScaleFormat& format : scaleFormats()) {
        if (format.id == id)
            return format;
        ids.emplace_back(format.id);
    }
    throw UsageError(fmt::format("There is no format '{}'. Use one of {}.", id, join(ids, ", ")));
}

} // namespace calibscope
