// Names, flags, project files, traces, graphs and plugins' answers.

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/trace_file.h"
#include "core/graph/operators.h"
#include "core/methods/plugins/protocol.h"
#include "core/session/project.h"
#include "core/system/glob.h"
#include "core/tensors/naming.h"
#include "tests/fuzz/fuzz.h"

#include <algorithm>

using namespace calibscope;

void fuzz(std::string_view input)
{
    const std::string shown = printable(input);
    require(validUtf8(shown) == shown && std::ranges::none_of(shown, [](unsigned char c) { return c < 0x20; }));
    displayWidth(shown);
    const std::vector<std::string> parts = split(input.substr(0, 200), '/');
    readPath(parts, input.size() % 3, input.size() % 2 == 0);
    globMatches(parts.front(), parts.back());
    require(!(naturalLess(parts.front(), parts.back()) && naturalLess(parts.back(), parts.front())));
    parseTypedNumber(input);
    valueTypeNamed(input);

    static const MethodRegistry registry;
    mayRefuse([&] { registry.bind(input); });
    mayRefuse([&] { parseBlock(input); });
    mayRefuse([&] { readGreeting(input); });
    mayRefuse([&] { readAnswer(input, {}, {2, 3}); });
    mayRefuse([&] {
        std::vector<Sighting> sightings;
        findInTrace(parseTrace(input), sightings);
        conclude(sightings);
    });
    mayRefuse([&] {
        const OperatorGraph graph(input);
        if (graph.operatorCount() > 0) {
            const TensorId first = graph[OperatorId{}].outputs.front();
            require(!graph.neighbourhoodOf(first).operators.empty());
            graph.blockAround(first);
        }
    });
    mayRefuse([&] {
        const Project project = parseProject(input, "/folder");
        const std::string text = projectText(project, "/folder");
        try {
            require(parseProject(text, "/folder").plan == project.plan);
        } catch (const Malformed&) {
            require(false);
        }
    });
}
