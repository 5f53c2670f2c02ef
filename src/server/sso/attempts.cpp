#include "server/sso/attempts.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/os/clock.h"
#include "server/rest/lookup.h"
#include "service/storage/stored.h"
#include "service/writer/memory.h"

namespace berth::store {

BERTH_STORED_FIELDS(oidc::Challenge, it.state, it.nonce, it.verifier);
BERTH_STORED_FIELDS(server::sso::Attempt, it.challenge, it.expires_at, it.device_code, it.redirect_uri,
                    it.asked_consent);
BERTH_STORED_FIELDS(server::sso::Person, it.subject, it.name, it.email, it.email_is_verified, it.groups);
BERTH_STORED_FIELDS(server::sso::Confirmation, it.person, it.refresh_token, it.asked_at);

}  // namespace berth::store

namespace berth::server::sso {
namespace {

constexpr std::string_view kAttemptKind = "sign-in-attempt";  // by state
constexpr std::string_view kUsedAttempt = "used";

std::string sealed_for(const Settings& settings) {
  return settings.issuer + " " + settings.client_id;
}

tl::unexpected<rest::ApiError> in_no_group(const Settings& settings, const Person& person) {
  if (person.groups.empty()) {
    return rest::forbidden(
        fmt::format("The identity provider lists no group for you in its claim {}, so you have "
                    "no account here.",
                    quote(settings.groups_claim)));
  }
  return rest::forbidden("None of your groups has an account here. Ask the operator which group to join.");
}

}  // namespace

std::string seal_attempt(std::string_view key, const Settings& settings, const Attempt& attempt) {
  return crypto::base64_encode(crypto::seal(key, store::encode(attempt), sealed_for(settings)),
                               crypto::Base64::kUrl);
}

ApiResult<Attempt> open_attempt(std::string_view key, const Settings& settings, std::string_view sealed) {
  const std::optional<std::string> opened = crypto::open(
      key, crypto::base64_decode(sealed, crypto::Base64::kUrl).value_or(""), sealed_for(settings));
  const std::optional<Attempt> attempt = opened ? store::decode<Attempt>(*opened) : std::nullopt;
  if (attempt && os::wall_time() < attempt->expires_at) return *attempt;
  return rest::unauthenticated("This sign-in has expired, or was not begun here. Begin again.");
}

ApiResult<std::optional<Confirmation>> find_confirmation(Work& work, const Attempt& attempt) {
  const std::optional<std::string> stored = work.document(kAttemptKind, attempt.challenge.state);
  if (!stored) return std::nullopt;
  if (*stored == kUsedAttempt) return rest::unauthenticated("This sign-in has been used. Begin again.");
  return service::decode_document<Confirmation>(*stored);
}

ApiResult<Conclusion> conclude(Work& work, const Attempt& attempt, const Confirmation& confirmation,
                               const Wish& wish) {
  const Settings settings = BERTH_TRY(need_settings(work));
  BERTH_TRY(find_confirmation(work, attempt));
  if (!confirmation.person.subject.starts_with(settings.issuer + " "))
    return rest::unauthenticated("The identity provider was changed during this sign-in. Begin again.");
  const std::vector<api::SsoAccount> accounts = accounts_of(settings, confirmation.person);
  if (accounts.empty()) return in_no_group(settings, confirmation.person);
  const auto remember = [&](std::string_view value) {
    work.memory().put_document(kAttemptKind, attempt.challenge.state, value, attempt.expires_at + kMinute);
  };
  if (!wish.account && accounts.size() > 1) {
    remember(store::encode(confirmation));
    return Conclusion{.choices = accounts};
  }

  const auto wanted = rest::find_account(work.state(), wish.account.value_or(accounts.front().name));
  const auto chosen =
      wanted ? std::ranges::find(accounts, (*wanted)->name, &api::SsoAccount::name) : accounts.end();
  if (chosen == accounts.end()) {
    std::vector<std::string> names(accounts.size());
    std::ranges::transform(accounts, names.begin(), &api::SsoAccount::name);
    return rest::forbidden(fmt::format("Your groups do not have the account {}. They have: {}.",
                                       quote(wish.account.value_or("")), join(names, ", ")));
  }
  Login login = BERTH_TRY(open_login(work, settings, confirmation, *chosen, wish.life, wish.secret));
  remember(kUsedAttempt);
  return Conclusion{.login = std::move(login)};
}

}  // namespace berth::server::sso
