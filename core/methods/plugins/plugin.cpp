#include "core/methods/plugins/plugin.h"

#include "core/base/text.h"
#include "core/methods/plugins/host.h"
#include "core/methods/plugins/protocol.h"

#include <fmt/core.h>

namespace calibscope {

std::vector<Method> loadPlugin(const Path& file, std::chrono::milliseconds timeout, const std::stop_token& stop)
{
    const InputFile readable(file);
    const auto host = std::make_shared<PluginHost>(std::filesystem::absolute(file), timeout);
    std::vector<Method> methods;
    try {
        methods = readGreeting(host->start(stop));
    } catch (const Error& error) {
        throw Error(Cause::Unreadable,
                    fmt::format("The plugin {} cannot be loaded. {}.", file.string(), error.what()));
    }
    for (Method& method : methods) {
        method.source = validUtf8(file.filename().string());
        method.pluginFile = file;
        method.request = [](const MethodInput& input, ExactCountRequest& request) {
            request.histograms.insert(pluginBins(input.summary));
        };
        method.choose = [host, id = method.id](const MethodInput& input) {
            const std::string answer = host->ask(id, writeRequest(id, input), input.stop);
            Proposal proposal = readAnswer(answer, input.scheme, input.layer.shape);
            if (proposal.range.width() == 0 && input.summary.count > input.summary.zeros)
                refuse("Its range is empty, but the layer is not");
            return proposal;
        };
    }
    return methods;
}

} // namespace calibscope
