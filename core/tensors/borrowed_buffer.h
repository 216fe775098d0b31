#pragma once

#include "core/tensors/filters.h"

namespace calibscope {

/// Fresh memory costs more than reading into it, so a reader leaves its buffer to the thread's next one.
class BorrowedBuffer : public Buffer {
public:
    BorrowedBuffer()
    {
        if (!idle().empty()) {
            Buffer::operator=(std::move(idle().back()));
            idle().pop_back();
        }
    }
    ~BorrowedBuffer() { idle().push_back(std::move(*this)); }
    BorrowedBuffer(const BorrowedBuffer&) = delete;
    BorrowedBuffer& operator=(const BorrowedBuffer&) = delete;

private:
    static std::vector<Buffer>& idle()
    {
        thread_local std::vector<Buffer> buffers;
        return buffers;
    }
};

} // namespace calibscope
