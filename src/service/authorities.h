#pragma once

#include <cstddef>
#include <string_view>

#include "ledger/model/refusal.h"

namespace berth::service {

// For the authorities that the operator gives in place of the system's. Empty means the system's.
inline ledger::Decision<> check_authorities(std::string_view pem) {
  constexpr std::size_t kLongest = std::size_t{256} << 10;
  if (pem.empty() || (pem.size() <= kLongest && pem.find("-----BEGIN CERTIFICATE") != std::string_view::npos))
    return {};
  return ledger::refuse(ledger::Code::invalid_value,
                        "The CA must be certificates in PEM, of at most {} bytes", kLongest);
}

}  // namespace berth::service
