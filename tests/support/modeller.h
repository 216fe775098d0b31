// A user who has an ONNX model, and a Python to run it.
#pragma once

#include "tests/support/user.h"

namespace calibscope::test {

/// ./dev sets it up, unless CALIBSCOPE_PYTHON names another.
QString modelPython();

class Modeller : public User {
public:
    /// Its folder has the files of window_models.py.
    Modeller();

    void drop(const std::vector<Path>& files) const;
    /// Waits for the dialog's verdict.
    QString verdict() const;
    /// Fills in the dialog, and waits for its verdict.
    void describeModel(const std::string& inputs = "calibration.npy",
                       const std::string& model = "model.onnx") const;
    void openModel(const std::string& inputs = "calibration.npy", const std::string& model = "model.onnx") const;
    void quantize() const;
    /// Whoever opens the file next waits for ever.
    void jam(const std::string& name) const;
    /// Waits until the child has its request.
    qint64 runningChild() const;
    /// The names in its folder, hidden ones too.
    QStringList listing() const;
    /// The standard output of `python -m calibscope`.
    static QByteArray package(const std::vector<std::string>& arguments);
};

bool isRunning(qint64 process);

} // namespace calibscope::test
