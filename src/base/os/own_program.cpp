#include "base/os/own_program.h"

#include <cstdint>
#include <filesystem>

#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

namespace berth::os {

Result<std::string> own_program() {
#ifdef __APPLE__
  std::uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::string named(size, '\0');
  _NSGetExecutablePath(named.data(), &size);
  const char* path = named.c_str();
#else
  const char* path = "/proc/self/exe";
#endif
  std::error_code error;
  std::string program = std::filesystem::canonical(path, error);
  if (error) return fail("cannot find this program's own path: {}", error.message());
  return program;
}

}  // namespace berth::os
