#pragma once

// A sign-in that is under way. The client carries it, sealed, so a stranger who begins one costs no storage.
// The store hears of it only once the provider has vouched for someone, and from then on lets it work once.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/sso/logins.h"

namespace berth::server::sso {

struct Attempt {
  oidc::Challenge challenge;
  Time expires_at{};
  std::string device_code;     // a terminal's
  std::string redirect_uri;    // a browser's
  bool asked_consent = false;  // likewise
};

// An attempt opens only for the provider and client that it was sealed for.
std::string seal_attempt(std::string_view key, const Settings& settings, const Attempt& attempt);
ApiResult<Attempt> open_attempt(std::string_view key, const Settings& settings, std::string_view sealed);

// What the provider said, while the person chooses an account. Refuses an attempt that has been used.
ApiResult<std::optional<Confirmation>> find_confirmation(Work& work, const Attempt& attempt);

struct Wish {
  std::optional<std::string> account;  // by name or id
  Duration life{};
  std::string secret;  // as for open_login()
};

// One or the other.
struct Conclusion {
  std::optional<Login> login;
  std::vector<api::SsoAccount> choices;
};

ApiResult<Conclusion> conclude(Work& work, const Attempt& attempt, const Confirmation& confirmation,
                               const Wish& wish);

}  // namespace berth::server::sso
