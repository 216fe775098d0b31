// Imported scales, name maps and sensitivities.
#include "core/base/text.h"
#include "core/formats/import.h"
#include "core/formats/sensitivity_file.h"
#include "core/system/text_file.h"
#include "tests/fuzz/fuzz.h"

using namespace calibscope;

void fuzz(std::string_view input)
{
    const std::string text = decodeText(input);
    mayRefuse([&] { parseNameMap(text); });
    mayRefuse([&] { parseSensitivity(text); });
    mayRefuse([&] {
        ScaleRules rules([](const std::string&) { return true; });
        parseScales(input, rules);
        for (const auto& entry : rules.wanted()) {
            for (const char* type : {"int8", "uint16", "fp8-e4m3"}) {
                mayRefuse([&] {
                    const Grid grid = entry.second(withType({}, parseNumberType(type))).quantizer.grid;
                    require(grid.type == keptFloat || (grid.qmin <= 0 && grid.qmax > 0 && grid.type.bits <= 16));
                });
            }
        }
    });
}
