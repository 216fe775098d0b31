#include "app/cli/output.h"
#include "app/cli/setup.h"
#include "core/base/json.h"

namespace calibscope::cli {
namespace {

std::string sourceOf(const Method& method)
{
    return method.source.empty() ? "calibscope" : method.source;
}

Json methodsJson(const MethodRegistry& registry)
{
    Json list = Json::array();
    for (const auto& method : registry.all()) {
        Json options = Json::array();
        for (const OptionSpec& option : method->options) {
            options.push_back({{"name", option.name},
                               {"default", option.defaultText.empty() ? Json() : Json(option.defaultText)},
                               {"help", option.help}});
        }
        list.push_back({{"id", method->id},
                        {"source", sourceOf(*method)},
                        {"description", method->description},
                        {"options", options}});
    }
    return {{"methods", list}};
}

std::string methodsText(const MethodRegistry& registry)
{
    Table table({"method", "from", "what it does"});
    for (const auto& method : registry.all()) {
        table.add({method->id, sourceOf(*method), method->description});
        for (const OptionSpec& option : method->options) {
            const std::string setting =
                option.name + "=" + (option.defaultText.empty() ? "…" : option.defaultText);
            table.add({"", "", "  " + setting + (option.help.empty() ? "" : ": " + option.help)});
        }
    }
    return table.text();
}

} // namespace

ExitStatus methodsCommand(const Arguments& arguments)
{
    const MethodRegistry registry = registryFor(arguments);
    print(arguments.json ? jsonText(methodsJson(registry)) : methodsText(registry));
    return Done;
}

} // namespace calibscope::cli
