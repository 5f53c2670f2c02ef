#include "base/os/environment.h"

#include <cstdlib>
#include <filesystem>

#include "base/os/file.h"
#include "base/os/own_program.h"

namespace berth::os {

std::optional<std::string> env(std::string_view name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the environment changes only before the first thread starts.
  const char* const value = std::getenv(std::string(name).c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void find_time_zones() {
  if (env("TZDIR") || exists("/usr/share/zoneinfo")) return;
  const auto carried = std::filesystem::path(own_program().value_or("")).parent_path() / "../share/zoneinfo";
  // NOLINTNEXTLINE(concurrency-mt-unsafe): see the header.
  if (carried.is_absolute() && exists(carried)) ::setenv("TZDIR", carried.c_str(), 1);
}

std::string expand_home(std::string_view path, const Environment& environment) {
  if (path != "~" && !path.starts_with("~/")) return std::string(path);
  return environment("HOME").value_or("~") + std::string(path.substr(1));
}

}  // namespace berth::os
