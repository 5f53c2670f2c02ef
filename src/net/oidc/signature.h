#pragma once

#include <string_view>

#include "base/json/json.h"

namespace berth::oidc {

// Whether the owner of a public JSON Web Key (RFC 7517) signed `message`. The algorithm must be RS, PS or ES,
// followed by 256, 384 or 512 (RFC 7518). A malformed key, or an RSA key under 2,048 bits, has signed
// nothing.
bool has_signed(json::View key, std::string_view algorithm, std::string_view message,
                std::string_view signature);

}  // namespace berth::oidc
