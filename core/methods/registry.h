#pragma once

#include "core/methods/method.h"

namespace calibscope {

/// A method with its options set.
struct BoundMethod {
    /// Reads the options in the label. Throws UsageError.
    BoundMethod(std::shared_ptr<const Method> unbound, std::string_view withOptions);

    std::string label; ///< As the user wrote it: "percentile:99.9".
    std::shared_ptr<const Method> method;
    Options options;
};

/// Every method that can be asked for. Menus, help and tables come from here. Copies are cheap.
class MethodRegistry {
public:
    /// Ours, then the toolkits'.
    MethodRegistry();

    std::span<const std::shared_ptr<const Method>> all() const { return m_methods; }
    /// Null if there is none.
    std::shared_ptr<const Method> find(std::string_view id) const;

    /// Replaces a custom method of the same id. Throws UsageError for the id of a built-in one.
    void add(Method method);

    /// Reads "ID" or "ID:KEY=VALUE,…". Throws UsageError.
    BoundMethod bind(std::string_view label) const;

private:
    std::vector<std::shared_ptr<const Method>> m_methods;
};

/// The id within a label.
std::string_view methodId(std::string_view label);

/// What `compare` and the window show unless told otherwise. With importance, `outputMseId` joins them.
std::vector<std::string> ownMethodIds();

/// `mse`, except for scales per channel or block, which only min-max gives.
std::string defaultMethodFor(const Scheme& scheme);

constexpr std::string_view outputMseId = "output-mse";

/// The label of a range that the user set.
constexpr std::string_view manualLabel = "manual";

} // namespace calibscope
