#include "cli/shared/saved_login.h"

#include <utility>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/os/clock.h"
#include "buyer/journal.h"
#include "net/http/client.h"

namespace berth::cli {
namespace {

constexpr std::size_t kLargestLogin = std::size_t{1} << 20;

// Together they stay under the minute that AWS's SDK for Go gives a credential_process.
constexpr Duration kLoginCallTimeout{25};
constexpr Duration kLoginLockTimeout{30};

}  // namespace

Result<json::Value, LoginFailure> LoginServer::post(std::string_view path, const json::Value& body) const {
  const http::Completion reply = http::send({.method = "POST",
                                             .url = url + std::string(path),
                                             .headers = {{"Content-Type", "application/json"}},
                                             .body = json::compact(body),
                                             .timeout = kLoginCallTimeout,
                                             .max_response_bytes = kLargestLogin},
                                            {.ca_file = ca_bundle});
  if (!reply) return tl::unexpected(LoginFailure{reply.error().message, true});
  json::Value document = json::parse(reply->body).value_or(json::Value());
  if (reply->ok() && document.is_object()) return document;
  const json::View error = json::View(document)["error"];
  std::string message = error["message"].text();
  if (message.empty() || error["code"].text() == "UnknownRoute") {
    message =
        fmt::format("{} answered with the HTTP status {}. Is it a Berth server that has single sign-on?", url,
                    reply->status);
  }
  return tl::unexpected(LoginFailure{std::move(message), reply->status == 429 || reply->status >= 500});
}

Result<std::string> login_file_for(const std::string& config_path, const std::string& profile) {
  const std::string folder = BERTH_TRY(buyer::Journal::default_folder()) + "/logins";
  BERTH_TRY(os::make_directories(folder));
  return fmt::format("{}/{}-{}.json", folder, profile, to_hex(crypto::sha256(config_path)).substr(0, 8));
}

Result<os::LockFile> lock_login(const std::string& file) {
  auto lock = BERTH_TRY(os::await_lock(file + ".lock", kLoginLockTimeout));
  if (!lock)
    return fail("another process has been using {} for {}", file, format_duration(kLoginLockTimeout));
  return *std::move(lock);
}

Result<SavedLogin> read_login(const std::string& file) {
  if (!os::exists(file)) return fail("this profile has no login on this machine; run `berth login URL`");
  const json::Value document =
      json::parse(BERTH_TRY(os::read_file(file, kLargestLogin))).value_or(json::Value());
  Result<SavedLogin> login = json::decode<SavedLogin>(document);
  if (!login) return fail("{} is damaged; run `berth login URL` again", file);
  return login;
}

Result<> write_login(const std::string& file, const SavedLogin& login) {
  return os::write_file(file, json::pretty(json::encode(login)) + "\n");
}

Result<api::LoginKey> current_key(const std::string& file) {
  SavedLogin login = BERTH_TRY(read_login(file));
  const auto has_key_until = [&](Time time) { return login.key && os::wall_time() < time; };
  if (has_key_until(login.renew_at)) return *login.key;

  const os::LockFile lock = BERTH_TRY(lock_login(file));
  // Whoever had the lock may have renewed it.
  login = BERTH_TRY(read_login(file));
  if (has_key_until(login.renew_at)) return *login.key;
  const std::string advice = fmt::format("Run: berth login {} --profile {}", login.server.url, login.profile);
  if (login.secret.empty()) return fail("you have logged out. {}", advice);

  const auto fresh = login.server.call(api::kRenewLoginKey, {login.secret});
  if (fresh) {
    login.key = *fresh;
  } else if (!fresh.error().may_pass) {
    return fail("{} {}", fresh.error().message, advice);
  } else if (!login.key || !has_key_until(login.key->expires_at)) {
    return fail("cannot renew the key for now, but the login stands: {}", fresh.error().message);
  }
  const Time now = os::wall_time();
  login.renew_at = now + (login.key->expires_at - now) / 2;
  BERTH_TRY(write_login(file, login));
  return *login.key;
}

}  // namespace berth::cli
