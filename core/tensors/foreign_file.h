// Says what a file is, when it is not what its name promises.
#pragma once

#include "core/base/error.h"
#include "core/system/files.h"

namespace calibscope {

constexpr std::string_view npySignature = "\x93NUMPY";
constexpr std::string_view zipSignature = "PK\x03\x04";

struct ExpectedFormat {
    std::string_view description; ///< "an HDF5 file".
    std::string_view signature;   ///< A file that ends within it is truncated.
    Cause cause;                  ///< For a file that has no cause of its own.
};

/// The message is a predicate, such as "is empty (0 bytes)".
Failure foreignFileFailure(const Path& path, const InputFile& file, const ExpectedFormat& expected);
Failure truncationFailure();

/// Puts the file before a predicate.
Error fileError(const Path& path, const Failure& failure);

/// Whether the first bytes of a file are those of a zip archive that torch.save wrote.
bool startsLikeTorchArchive(std::string_view start);

} // namespace calibscope
