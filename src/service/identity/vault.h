#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"
#include "store/store.h"

namespace berth::service {

// Everything that comes of the master key. Each use has a key of its own, derived from it.
class Vault {
 public:
  explicit Vault(std::string master_key);

  std::string key_for(std::string_view purpose) const;

  // Tells this master key from any other, and reveals nothing of it.
  std::string fingerprint() const { return key_for("fingerprint"); }

  // The value opens only under the same kind, name and expiry.
  store::Document seal(std::string_view kind, std::string_view name, std::string_view value,
                       Time expires_at = kForever) const;
  Result<std::string> open(const store::Document& document) const;

 private:
  std::string master_key_;
  std::string documents_key_;
};

}  // namespace berth::service
