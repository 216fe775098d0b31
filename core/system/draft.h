#pragma once

#include <atomic>
#include <filesystem>

namespace calibscope {

/// The name of a hidden, half-written file. Whatever has that name is removed when this object goes, and also when
/// a signal such as Ctrl+C ends the process, which runs no destructor.
class Draft {
public:
    explicit Draft(const std::filesystem::path& folder);
    ~Draft();
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;

    const std::filesystem::path& path() const { return m_path; }

private:
    std::filesystem::path m_path;
    std::atomic<char*>* m_slot = nullptr; ///< Where the signal handler finds the name.
};

} // namespace calibscope
