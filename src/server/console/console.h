#pragma once

// Hosts the console, which is bundled into the program from web/.

#include <span>
#include <string_view>

#include "server/auth/call.h"

namespace berth::server {

struct ConsoleFile {
  std::string_view path;
  std::string_view content_type;
  std::string_view etag;
  std::string_view plain;
  std::string_view gzipped;
};

// Defined by the code that web/bundle.mjs writes.
std::span<const ConsoleFile> console_files();

// Null if there is none.
const ConsoleFile* find_console_file(std::string_view path);

void serve_console_file(Call& call, const ConsoleFile& file);

}  // namespace berth::server
