#include "fleet/input.h"

#include <filesystem>
#include <system_error>

#include "base/core/encoding.h"
#include "base/core/text.h"
#include "base/os/file.h"

namespace berth::fleet {

std::string display_name(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

Result<std::string> path_beside(std::string_view file, const std::string& path) {
  std::error_code error;
  auto absolute = std::filesystem::absolute(std::filesystem::path(file).parent_path() / path, error);
  if (error) return fail("cannot find {}: {}", quote(path), error.message());
  // Only "." is dropped: where ".." leads depends on links.
  std::filesystem::path tidy;
  for (const auto& part : absolute) {
    if (part != ".") tidy /= part;
  }
  return tidy.string();
}

Result<std::string> read_input(const std::string& path, std::size_t limit) {
  return path == "-" ? os::read_stdin(limit) : os::read_file(path, limit);
}

Parsed<std::string> decode_input(std::string_view bytes, std::size_t limit) {
  if (bytes.size() > limit) return fault(0, "this is larger than the limit of {} MiB", limit >> 20);
  auto text = decode_text(bytes);
  if (!text) return fault(0, "{}", text.error().message);
  return *std::move(text);
}

}  // namespace berth::fleet
