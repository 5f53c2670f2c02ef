#pragma once

// An offering's id carries its terms, so a search stores nothing and gives the same id for the same terms.
// The id is a prefix, then the terms and a MAC in base32. The MAC also covers the account. The island is no
// part of it.

#include <string>
#include <string_view>

#include "ledger/model/commands.h"
#include "net/aws/api_error.h"

namespace berth::server {

// Thread-safe.
class OfferingIds {
 public:
  explicit OfferingIds(std::string mac_key) : mac_key_(std::move(mac_key)) {}

  std::string encode(std::string_view account, const ledger::BlockOffering& offering) const;      // cb-...
  std::string encode(std::string_view account, const ledger::ExtensionOffering& offering) const;  // cbe-...

  // Refuse with InvalidCapacityBlockOfferingIdMalformed, or with ...IdNotFound for an id that this server
  // did not give to this account. Whether an offering has expired is for the ledger to say.
  aws::ApiResult<ledger::BlockOffering> decode_block(std::string_view account, std::string_view id) const;
  aws::ApiResult<ledger::ExtensionOffering> decode_extension(std::string_view account,
                                                             std::string_view id) const;

  static bool is_of_extension(std::string_view id);

 private:
  std::string seal(std::string_view prefix, std::string_view account, std::string_view terms) const;
  aws::ApiResult<std::string> open(std::string_view prefix, std::string_view account,
                                   std::string_view id) const;

  std::string mac_key_;
};

}  // namespace berth::server
