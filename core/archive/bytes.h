// Numbers as bytes, the same on every machine.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace calibscope::archive {

class ByteWriter {
public:
    /// Seven bits to a byte, the lowest first. The eighth says that more follow.
    void varint(uint64_t value);
    /// Little-endian.
    void fixed(uint64_t value, int bytes);
    void real(double value);
    /// All first bytes, then all second bytes and so on, which compresses better.
    void floats(std::span<const float> values);

    const std::string& bytes() const { return m_bytes; }

private:
    std::string m_bytes;
};

/// Throws Malformed rather than read past the end.
class ByteReader {
public:
    explicit ByteReader(std::string_view bytes) : m_rest(bytes) {}

    uint64_t varint(uint64_t most = UINT64_MAX);
    uint64_t fixed(int bytes);
    double real();
    void floats(std::span<float> values);

    size_t remaining() const { return m_rest.size(); }

private:
    std::string_view m_rest;
};

/// One zstd frame.
std::string compress(std::string_view bytes);
/// Throws Malformed.
std::string decompress(std::string_view frame, uint64_t largest);

/// Continues a CRC-32, which starts at 0.
uint32_t checksum(uint32_t before, std::string_view bytes);

} // namespace calibscope::archive
