#include "core/methods/registry.h"

#include "core/methods/own.h"
#include "core/methods/toolkits/toolkits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace calibscope {
namespace {

constexpr std::array builtIn{
    minmaxMethod,
    klMethod,
    percentileMethod,
    mseMethod,
    outputMseMethod,
    toolkits::minmaxOnnxRuntime,
    toolkits::klOnnxRuntime,
    toolkits::percentileOnnxRuntime,
    toolkits::klNvidia,
    toolkits::percentileNvidia,
    toolkits::mseNvidia,
    toolkits::minmaxPyTorch,
    toolkits::msePyTorch,
    toolkits::klPaddle,
    toolkits::minmaxPpq,
    toolkits::klPpq,
    toolkits::percentilePpq,
    toolkits::msePpq,
    toolkits::minmaxBurn,
};

const std::string& idOf(const std::shared_ptr<const Method>& method)
{
    return method->id;
}

} // namespace

BoundMethod::BoundMethod(std::shared_ptr<const Method> unbound, std::string_view withOptions)
    : label(withOptions),
      method(std::move(unbound)),
      options(method->id, method->options, withOptions.substr(std::min(method->id.size() + 1, withOptions.size())))
{}

MethodRegistry::MethodRegistry()
{
    for (const auto make : builtIn)
        m_methods.push_back(std::make_shared<Method>(make()));
}

std::shared_ptr<const Method> MethodRegistry::find(std::string_view id) const
{
    const auto found = std::ranges::find(m_methods, id, idOf);
    return found != m_methods.end() ? *found : nullptr;
}

void MethodRegistry::add(Method method)
{
    if (const auto existing = find(method.id); method.id == manualLabel || (existing && !existing->isCustom))
        throw UsageError(fmt::format("{} defines '{}', which is a built-in name.", method.source, method.id));
    std::erase_if(m_methods, [&](const auto& other) { return other->id == method.id; });
    m_methods.push_back(std::make_shared<Method>(std::move(method)));
}

BoundMethod MethodRegistry::bind(std::string_view label) const
{
    if (auto method = find(methodId(label)))
        return {std::move(method), label};
    throw UsageError(
        fmt::format("There is no method '{}'. `calibscope-cli methods` lists them.", methodId(label)));
}

std::string_view methodId(std::string_view label)
{
    return label.substr(0, label.find(':'));
}

std::vector<std::string> ownMethodIds()
{
    std::vector<std::string> ids;
    for (const MethodRegistry registry; const auto& method : registry.all()) {
        if (method->source.empty() && !method->usesImportance)
            ids.push_back(method->id);
    }
    return ids;
}

std::string defaultMethodFor(const Scheme& scheme)
{
    return scheme.hasOneScale() ? "mse" : "minmax";
}

} // namespace calibscope
