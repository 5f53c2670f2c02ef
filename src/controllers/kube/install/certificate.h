#pragma once

#include <string>

#include "base/core/result.h"

namespace berth::kube {

// The webhook's certificate, which is its own authority. Both are PEM.
struct Certificate {
  std::string certificate;
  std::string key;
};

// For a DNS name or an IP address, and good for ten years.
Result<Certificate> make_certificate(const std::string& host);

// The one in this file, which must be for `host`. If there is no file, makes one and saves it there.
Result<Certificate> keep_certificate(const std::string& path, const std::string& host);

}  // namespace berth::kube
