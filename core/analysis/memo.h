#pragma once

#include "core/base/error.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace calibscope {

/// Remembers one stage's latest results, up to so many bytes. The key is the stage's whole input with its default
/// `==`, so a new field cannot leave a stale result; `Key::layer()` only spreads the keys. Thread-safe.
template <typename Key, typename Value>
class Memo {
public:
    using Shared = std::shared_ptr<const Value>;

    explicit Memo(size_t budget) : m_budget(budget) {}

    /// Null unless it is remembered.
    Shared find(const Key& key)
    {
        const std::lock_guard lock(m_mutex);
        return recall(key);
    }

    void remember(const Key& key, const Shared& value)
    {
        const std::lock_guard lock(m_mutex);
        store(key, value);
        trim();
    }

    /// A value for each key. `compute` gets the places of the keys that are not remembered, and returns their
    /// values. If another thread is at work on a key, this one waits for it. Throws Cancelled, and what `compute`
    /// throws.
    template <typename Compute>
    std::vector<Shared> getAll(std::span<const Key> keys, const std::stop_token& stop, Compute compute)
    {
        std::vector<Shared> values(keys.size());
        Claim claim(*this, keys, values, stop);
        if (!claim.places.empty()) {
            std::vector<Value> computed = compute(std::as_const(claim.places));
            for (size_t i = 0; i < computed.size(); ++i)
                values[claim.places[i]] = std::make_shared<const Value>(std::move(computed[i]));
        }
        claim.fulfil(values);
        return values;
    }

    template <typename Compute>
    Shared get(const Key& key, const std::stop_token& stop, Compute compute)
    {
        return getAll({&key, 1}, stop, [&](const auto&) {
            std::vector<Value> one;
            one.push_back(compute());
            return one;
        })[0];
    }

private:
    struct Entry {
        Shared value;
        typename std::list<const Key*>::iterator age;
    };

    struct ByLayer {
        size_t operator()(const Key& key) const { return static_cast<size_t>(key.layer()); }
    };

    /// Marks the missing keys as being computed, for as long as it lives.
    class Claim {
    public:
        Claim(Memo& memo, std::span<const Key> keys, std::vector<Shared>& values, const std::stop_token& stop)
            : m_memo(memo), m_keys(keys)
        {
            const auto isClaimed = [&](const Key& key) {
                return std::ranges::any_of(memo.m_claimed, [&](const Key* other) { return *other == key; });
            };
            std::unique_lock lock(memo.m_mutex);
            if (!memo.m_released.wait(lock, stop, [&] { return std::ranges::none_of(keys, isClaimed); }))
                throw Cancelled{};
            for (size_t place = 0; place < keys.size(); ++place) {
                values[place] = memo.recall(keys[place]);
                if (!values[place])
                    places.push_back(place);
            }
            for (const size_t place : places)
                memo.m_claimed.push_back(&keys[place]);
        }

        ~Claim()
        {
            const std::lock_guard lock(m_memo.m_mutex);
            for (const size_t place : places)
                std::erase(m_memo.m_claimed, &m_keys[place]);
            m_memo.m_released.notify_all();
        }

        Claim(const Claim&) = delete;
        Claim& operator=(const Claim&) = delete;

        void fulfil(const std::vector<Shared>& values)
        {
            const std::lock_guard lock(m_memo.m_mutex);
            for (const size_t place : places)
                m_memo.store(m_keys[place], values[place]);
            m_memo.trim();
        }

        std::vector<size_t> places;

    private:
        Memo& m_memo;
        std::span<const Key> m_keys;
    };

    static size_t bytesOf(const Value& value) { return sizeof(Key) + sizeof(Entry) + value.memoryUse(); }

    Shared recall(const Key& key)
    {
        const auto found = m_entries.find(key);
        if (found == m_entries.end())
            return nullptr;
        m_byAge.splice(m_byAge.begin(), m_byAge, found->second.age);
        return found->second.value;
    }

    void store(const Key& key, const Shared& value)
    {
        if (bytesOf(*value) > m_budget)
            return;
        if (const auto [entry, isNew] = m_entries.try_emplace(key, Entry{value}); isNew) {
            entry->second.age = m_byAge.insert(m_byAge.begin(), &entry->first);
            m_used += bytesOf(*value);
        }
    }

    void trim()
    {
        for (; m_used > m_budget; m_byAge.pop_back()) {
            const auto oldest = m_entries.find(*m_byAge.back());
            m_used -= bytesOf(*oldest->second.value);
            m_entries.erase(oldest);
        }
    }

    const size_t m_budget;
    std::mutex m_mutex;
    std::condition_variable_any m_released;
    std::unordered_map<Key, Entry, ByLayer> m_entries;
    std::list<const Key*> m_byAge; ///< The last used first.
    std::vector<const Key*> m_claimed;
    size_t m_used = 0;
};

} // namespace calibscope
