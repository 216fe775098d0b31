// Files for tests.
#pragma once

#include "core/system/files.h"
#include "tests/support/tensors.h"

#include <QTemporaryDir>
#include <QTest>

namespace calibscope::test {

struct NamedTensor {
    std::string name;
    Shape shape;
    Values values;
};

/// With `chunk`, the datasets are shuffled and compressed.
void writeDump(const Path& path, const std::vector<NamedTensor>& layers, const Shape& chunk = {});

void writeAttribute(const Path& path, const std::string& dataset, const std::string& name,
                    const std::string& text);
void writeAttribute(const Path& path, const std::string& dataset, const std::string& name, int64_t number);

/// Flat float32 values of a dataset, read by the library alone.
Values readDataset(const Path& path, const std::string& name);

std::string readFile(const Path& path);

Path sourceFolder();
/// The full test sets, which only maintainers have beside their checkout.
Path sharedFolder();

class TemporaryFolder {
public:
    Path operator/(const std::string& name) const { return Path(m_folder.path().toStdString()) / name; }

private:
    QTemporaryDir m_folder;
};

} // namespace calibscope::test

#define COMPARE_NEAR(actual, expected, tolerance)                                                                 \
    QVERIFY2(std::abs(static_cast<double>(actual) - static_cast<double>(expected)) <= (tolerance),                \
             qPrintable(QString("%1 is not %2")                                                                   \
                            .arg(static_cast<double>(actual), 0, 'g', 12)                                         \
                            .arg(static_cast<double>(expected), 0, 'g', 12)))
