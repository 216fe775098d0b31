#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

namespace calibscope {

struct OptionSpec {
    /// `Any` is for custom methods, which check their own arguments.
    enum Kind { Number, Integer, Boolean, Any };

    std::string name;
    Kind kind = Number;
    std::string defaultText; ///< Empty if the default depends on the scheme or on another option.
    double min = 0;
    double max = 0;
    std::string help;
};

/// The checked values of one method's options.
class Options {
public:
    Options() = default;
    /// Reads "KEY=VALUE,…". A bare value is for the first option. Throws UsageError.
    Options(std::string_view method, std::span<const OptionSpec> specs, std::string_view text);

    bool has(const std::string& name) const { return m_values.contains(name); }
    double number(const std::string& name) const;
    int integer(const std::string& name) const { return static_cast<int>(number(name)); }
    bool boolean(const std::string& name) const { return m_values.at(name) == "true"; }
    const std::map<std::string, std::string>& texts() const { return m_values; }

private:
    std::map<std::string, std::string> m_values;
};

} // namespace calibscope
