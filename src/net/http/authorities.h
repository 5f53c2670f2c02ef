#pragma once

#include <string>

#include "base/core/result.h"

namespace berth::http {

// Where a machine keeps the certificates of the authorities that it trusts.
struct Authorities {
  std::string path;
  bool is_directory = false;  // with a file for each, named by its hash; otherwise one file of them all

  // As libcurl takes them. One of the two is null.
  const char* bundle() const { return is_directory ? nullptr : path.c_str(); }
  const char* directory() const { return is_directory ? path.c_str() : nullptr; }
};

// Those of the system installed at `root`. libcurl's own default is fixed when it is built, so it is wrong
// for a copy that came from another distribution.
Result<Authorities> find_authorities(const std::string& root);

// This machine's, found once.
const Result<Authorities>& host_authorities();

}  // namespace berth::http
