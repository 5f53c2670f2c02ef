#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/os/descriptor.h"

// Errors name the path and the cause.
namespace berth::os {

inline constexpr unsigned kPrivateFile = 0600;
inline constexpr unsigned kPrivateDirectory = 0700;

// False only if nothing is there: what is there but out of reach fails when it is read, with the reason.
bool exists(const std::string& path);

// The whole of a file or pipe. More than `max_bytes` is an error.
Result<std::string> read_file(const std::string& path, std::size_t max_bytes);
Result<std::string> read_stdin(std::size_t max_bytes);

// Creates or replaces a file. Readers, and the disk after a power cut, see the old contents or the new,
// and the new are durable on return. The file never has a looser mode than `mode`.
Result<> write_file(const std::string& path, std::string_view contents, unsigned mode = kPrivateFile);

// Within one directory. Durable on return.
Result<> rename(const std::string& from, const std::string& to);

// Creates a directory and any missing parents, durably. Those that exist are left as they are.
Result<> make_directories(const std::string& path, unsigned mode = kPrivateDirectory);

// An exclusive lock, held until it is destroyed or the process dies. The file stays.
class LockFile {
 public:
  struct Refusal {
    bool held_by_another = false;
    std::string message;  // Names the holder's process id, where it is known.
  };

  // Never waits.
  static Result<LockFile, Refusal> acquire(const std::string& path);

 private:
  explicit LockFile(Descriptor file) : file_(std::move(file)) {}

  Descriptor file_;
};

// Nothing if another process still has the lock when `timeout` runs out.
Result<std::optional<LockFile>> await_lock(const std::string& path, std::chrono::milliseconds timeout);

}  // namespace berth::os
