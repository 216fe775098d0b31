#include "core/system/onnx_file.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace calibscope {

bool isOnnxModel(const Path& path)
{
    if (asciiLower(path.extension().string()) == ".onnx")
        return true;
    try {
        // The field ir_version, then the tag of a later field of ModelProto.
        const std::string start = InputFile(path).bytesAt(0, 3);
        return start.size() == 3 && start[0] == '\x08' && start[1] > 0 && start[1] < 0x40 &&
               std::string_view("\x12\x1a\x22\x28\x32\x3a\x42").find(start[2]) != std::string_view::npos;
    } catch (const Error&) {
        return false;
    }
}

} // namespace calibscope
