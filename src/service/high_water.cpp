#include "service/high_water.h"

#include <fcntl.h>
#include <unistd.h>
#include <cerrno>

#include "core/text.h"

namespace berth::service {

Result<HighWaterMark> HighWaterMark::open(const DataFolder& folder, std::uint64_t stored_batches) {
  const std::string path = folder.file("acknowledged");
  const std::int64_t noted = parse_integer(trim(os::read_file(path, 64).value_or(""))).value_or(0);
  if (std::cmp_greater(noted, stored_batches)) {
    return fail(
        "{} lacks {} batches that were acknowledged: it is an older copy, or has lost berth.db-wal\n"
        "Put that right, or delete {} to serve it without those bookings.",
        folder.sqlite_file(), noted - static_cast<std::int64_t>(stored_batches), path);
  }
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
