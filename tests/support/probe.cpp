#include "tests/support/probe.h"

#include "core/methods/own.h"

#include <utility>

namespace calibscope::test {

Method Probe::method() const
{
    const auto choose = [state = m_state](const MethodInput& input) {
        std::unique_lock lock(state->mutex);
        if (!state->changed.wait(lock, input.stop, [&] { return !state->held; }))
            throw Cancelled{};
        ++state->calls[input.layer.name];
        return proposeRange(input.summary.range(), input.scheme);
    };
    return {.id = "probe", .source = "Tests", .choose = choose, .isCustom = true};
}

Calls Probe::takeCalls() const
{
    const std::lock_guard lock(m_state->mutex);
    return std::exchange(m_state->calls, {});
}

void Probe::setHeld(bool held) const
{
    const std::lock_guard lock(m_state->mutex);
    m_state->held = held;
    m_state->changed.notify_all();
}

} // namespace calibscope::test
