#include "service/storage/headroom.h"

#include <algorithm>
#include <filesystem>

#include "base/crypto/crypto.h"
#include "base/os/log.h"

namespace berth::service {
namespace {

constexpr std::string_view kHeadroomFile = "headroom";

// Room to fold a whole write-ahead log into the database, and to write another.
constexpr std::uintmax_t kSize = std::uintmax_t{16} << 20;

}  // namespace

void set_headroom_aside(const DataFolder& folder) {
  std::error_code unknown;
  const std::filesystem::space_info space = std::filesystem::space(folder.path(), unknown);
  const std::uintmax_t size = std::min(kSize, space.capacity / 4);
  if (unknown || os::exists(folder.file(kHeadroomFile)) || space.available < 3 * size) return;
  // Zeros would take no room on a file system that compresses.
  const Result<> written = os::write_file(folder.file(kHeadroomFile), crypto::random_bytes(size));
  if (!written) log::warning("no room is set aside for a full disk", {{"error", written.error().message}});
}

void release_headroom(const DataFolder& folder) {
  std::error_code ignored;
  if (std::filesystem::space(folder.path(), ignored).available < kSize &&
      std::filesystem::remove(folder.file(kHeadroomFile), ignored)) {
    log::warning("the disk is all but full: the headroom file was deleted, to make room for pruning");
  }
}

}  // namespace berth::service
