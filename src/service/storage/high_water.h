#pragma once

#include <cstdint>

#include "base/os/descriptor.h"
#include "service/storage/data_folder.h"

namespace berth::service {

// How many batches SQLite has committed, noted beside it. Without this, a database that has lost its
// write-ahead log, or is an older copy, would look sound and sell the same nodes again. The note is never
// synced: after a power cut it can only be too low, which refuses nothing.
class HighWaterMark {
 public:
  static std::uint64_t read(const DataFolder& folder);

  // Fails if the database has fewer batches than were noted.
  static Result<> check(const DataFolder& folder, std::uint64_t noted, std::uint64_t stored_batches);

  // Checks first.
  static Result<HighWaterMark> open(const DataFolder& folder, std::uint64_t stored_batches);

  void raise(std::uint64_t batches);

 private:
  os::Descriptor file_;
  std::uint64_t noted_ = 0;
};

}  // namespace berth::service
