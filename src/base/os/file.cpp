#include "base/os/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>

#include "base/core/text.h"

namespace berth::os {
namespace {

// Call it straight after the failure, while errno still tells the cause.
tl::unexpected<Error> cannot(std::string_view verb, std::string_view path) {
  return fail("cannot {} {}: {}", verb, path, error_text(errno));
}

Result<std::string> read_all(int file, std::string_view name, std::size_t max_bytes) {
  std::string contents;
  std::array<char, std::size_t{64} << 10> buffer{};
  while (true) {
    const ssize_t count = ::read(file, buffer.data(), buffer.size());
    if (count == 0) return contents;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return cannot("read", name);
    contents.append(buffer.data(), static_cast<std::size_t>(count));
    if (contents.size() > max_bytes) return fail("{} is larger than the limit of {} bytes", name, max_bytes);
  }
}

bool write_all(const Descriptor& file, std::string_view data) {
  while (!data.empty()) {
    const ssize_t count = ::write(file.number(), data.data(), data.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) data.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

bool sync(const Descriptor& file) {
#ifdef F_FULLFSYNC
  // On macOS, fsync stops at the drive's cache.
  if (::fcntl(file.number(), F_FULLFSYNC) == 0) return true;
#endif
  return ::fsync(file.number()) == 0;
}

std::string parent_of(const std::string& path) {
  const auto slash = path.rfind('/', path.find_last_not_of('/'));
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

Result<> sync_parent(const std::string& path) {
  const std::string parent = parent_of(path);
  const Descriptor directory(::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some network file systems cannot sync a directory, and say so with EINVAL.
  if (!directory || (!sync(directory) && errno != EINVAL)) return cannot("sync", parent);
  return {};
}

// Renaming over a symbolic link would replace the link rather than its file.
std::string follow_links(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real(::realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : path;
}

}  // namespace

bool exists(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

Result<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return cannot("read", path);
  return read_all(file.number(), path, max_bytes);
}

Result<std::string> read_stdin(std::size_t max_bytes) {
  return read_all(STDIN_FILENO, "standard input", max_bytes);
}

Result<> write_file(const std::string& path, std::string_view contents, unsigned mode) {
  const std::string target = follow_links(path);
  struct stat status{};
  if (::stat(target.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    return fail("cannot write {}: it is not a regular file", path);
  }
  std::string draft = target + ".XXXXXX";
  const Descriptor file(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return cannot("write", path);
  if (!write_all(file, contents) || ::fchmod(file.number(), mode) != 0 || !sync(file) ||
      std::rename(draft.c_str(), target.c_str()) != 0) {
    auto failure = cannot("write", path);
    ::unlink(draft.c_str());
    return failure;
  }
  return sync_parent(target);
}

Result<> rename(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return cannot("rename", from);
  return sync_parent(to);
}

// NOLINTNEXTLINE(misc-no-recursion): once for each missing part of the path.
Result<> make_directories(const std::string& path, unsigned mode) {
  if (const std::string parent = parent_of(path); parent != path && !exists(parent)) {
    BERTH_TRY(make_directories(parent, mode));
  }
  if (::mkdir(path.c_str(), mode) == 0) return sync_parent(path);
  const int cause = errno;
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) return {};
  return fail("cannot create the directory {}: {}", path, error_text(cause));
}

Result<LockFile, LockFile::Refusal> LockFile::acquire(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, kPrivateFile));
  if (file && ::flock(file.number(), LOCK_EX | LOCK_NB) == 0) {
    // The id only improves the next comer's message, so failing to write it is no failure.
    if (::ftruncate(file.number(), 0) == 0) write_all(file, fmt::format("{}\n", ::getpid()));
    return LockFile(std::move(file));
  }
  if (errno != EWOULDBLOCK) return tl::unexpected(Refusal{false, cannot("lock", path).value().message});
  constexpr std::size_t kLongestId = 32;
  const auto holder = parse_integer(trim(read_all(file.number(), path, kLongestId).value_or("")));
  return tl::unexpected(Refusal{true, holder ? fmt::format("{} is locked by process {}", path, *holder)
                                             : fmt::format("{} is locked by another process", path)});
}

Result<std::optional<LockFile>> await_lock(const std::string& path, std::chrono::milliseconds timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (true) {
    auto lock = LockFile::acquire(path);
    if (lock) return std::optional(*std::move(lock));
    if (!lock.error().held_by_another) return fail("{}", lock.error().message);
    if (std::chrono::steady_clock::now() >= deadline) return std::optional<LockFile>();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace berth::os
