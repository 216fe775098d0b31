#pragma once

#include "core/methods/method.h"

#include <condition_variable>
#include <map>
#include <mutex>

namespace calibscope::test {

/// A min-max method called "probe" that counts its calls, and can hold them back. With it a test decides when a
/// scan ends, whatever the machine's speed.
class Probe {
public:
    Method method() const;

    /// Calls wait from now on, until `release` or until their job is stopped.
    void hold() const { setHeld(true); }
    void release() const { setHeld(false); }
    /// By layer name, since this was last asked. A group's name is "a + b".
    std::map<std::string, int> takeCalls() const;

private:
    struct State {
        std::mutex mutex;
        std::condition_variable_any changed;
        bool held = false;
        std::map<std::string, int> calls;
    };

    void setHeld(bool held) const;

    std::shared_ptr<State> m_state = std::make_shared<State>();
};

using Calls = std::map<std::string, int>;

} // namespace calibscope::test
