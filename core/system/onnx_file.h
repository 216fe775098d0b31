// Only Python reads ONNX models. The programs need only tell them from other files.
#pragma once

#include "core/system/files.h"

namespace calibscope {

/// By its first bytes, or else by its extension.
bool isOnnxModel(const Path& path);

} // namespace calibscope
