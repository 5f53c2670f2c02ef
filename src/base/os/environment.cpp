#include "base/os/environment.h"

#include <cstdlib>

namespace berth::os {

std::optional<std::string> env(std::string_view name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): Berth never changes its own environment.
  const char* const value = std::getenv(std::string(name).c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string expand_home(std::string_view path, const Environment& environment) {
  if (path != "~" && !path.starts_with("~/")) return std::string(path);
  return environment("HOME").value_or("~") + std::string(path.substr(1));
}

}  // namespace berth::os
