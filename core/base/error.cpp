#include "core/base/error.h"

namespace calibscope {

std::string_view causeCode(Cause cause)
{
    switch (cause) {
    case Cause::MissingFile: return "missing_file";
    case Cause::Unreadable: return "unreadable";
    case Cause::EmptyFile: return "empty_file";
    case Cause::GitLfsPointer: return "git_lfs_pointer";
    case Cause::ZipArchive: return "zip_archive";
    case Cause::NotHdf5: return "not_hdf5";
    case Cause::Truncated: return "truncated";
    case Cause::NotClosed: return "not_closed";
    case Cause::NoLayers: return "no_layers";
    case Cause::OverLimit: return "over_limit";
    case Cause::DamagedChunk: return "damaged_chunk";
    case Cause::UnknownFilter: return "unknown_filter";
    case Cause::NeedsNewerHdf5: return "needs_newer_hdf5";
    case Cause::FileChanged: return "file_changed";
    case Cause::NoScale: return "no_scale";
    case Cause::BadProject: return "bad_project";
    case Cause::BadFile: return "bad_file";
    case Cause::NeedsDump: return "needs_dump";
    case Cause::CannotWrite: return "cannot_write";
    }
    return "unknown";
}

} // namespace calibscope
