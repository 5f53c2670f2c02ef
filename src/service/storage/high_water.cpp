#include "service/storage/high_water.h"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>

#include "base/core/text.h"

namespace berth::service {
namespace {

constexpr std::string_view kFile = "acknowledged";

}  // namespace

std::uint64_t HighWaterMark::read(const DataFolder& folder) {
  const std::string text = os::read_file(folder.file(kFile), 64).value_or("");
  return static_cast<std::uint64_t>(std::max<std::int64_t>(0, parse_integer(trim(text)).value_or(0)));
}

Result<> HighWaterMark::check(const DataFolder& folder, std::uint64_t noted, std::uint64_t stored_batches) {
  if (noted <= stored_batches) return {};
  return fail(
      "{} lacks {} batches that were acknowledged: it is an older copy, or has lost berth.db-wal\n"
      "Put that right, or delete {} to go on without those bookings.",
      folder.sqlite_file(), noted - stored_batches, folder.file(kFile));
}

Result<HighWaterMark> HighWaterMark::open(const DataFolder& folder, std::uint64_t stored_batches) {
  BERTH_TRY(check(folder, read(folder), stored_batches));
  const std::string path = folder.file(kFile);
  HighWaterMark mark;
  mark.file_ = os::Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, os::kPrivateFile));
  if (!mark.file_) return fail("cannot write {}: {}", path, os::error_text(errno));
  mark.raise(stored_batches);
  return mark;
}

void HighWaterMark::raise(std::uint64_t batches) {
  if (batches <= noted_) return;
  const std::string text = fmt::format("{:020}\n", batches);
  if (pwrite(file_.number(), text.data(), text.size(), 0) == std::ssize(text)) noted_ = batches;
}

}  // namespace berth::service
