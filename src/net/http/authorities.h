#pragma once

#include <string>

#include "base/core/result.h"

namespace berth::http {

// Where a machine keeps the certificates of the authorities that it trusts.
struct Authorities {
  std::string bundle;  // one file of them all
  std::string index;   // a directory with a file for each, named by its hash; empty if there is none

  // As libcurl takes it.
  const char* index_or_null() const { return index.empty() ? nullptr : index.c_str(); }
};

// Those of the system installed at `root`. libcurl's own default is fixed when it is built, so it is wrong
// for a copy that came from another distribution.
Result<Authorities> find_authorities(const std::string& root);

// This machine's, found once.
const Result<Authorities>& host_authorities();

}  // namespace berth::http
