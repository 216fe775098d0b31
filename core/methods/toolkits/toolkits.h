// Other toolkits' methods, reproduced bit for bit, quirks included. docs/methods.md compares them.
//
// Where a toolkit computes in float32, so does the code here, one operation at a time: do not simplify it.
#pragma once

#include "core/methods/method.h"

namespace calibscope::toolkits {

Method minmaxOnnxRuntime();
Method klOnnxRuntime();
Method percentileOnnxRuntime();
Method klNvidia();
Method percentileNvidia();
Method mseNvidia();
Method minmaxPyTorch();
Method msePyTorch();
Method klPaddle();
Method minmaxPpq();
Method klPpq();
Method percentilePpq();
Method msePpq();
Method minmaxBurn();

} // namespace calibscope::toolkits
