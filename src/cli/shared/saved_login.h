#pragma once

// What `berth login` keeps on this machine, and its calls to the server, which no key signs.

#include <optional>
#include <string>
#include <string_view>

#include "api/sso.h"
#include "base/core/result.h"
#include "base/json/codec.h"
#include "base/os/file.h"

namespace berth::cli {

struct LoginFailure {
  std::string message;
  bool may_pass = false;  // The server or its provider could not answer, which is no refusal.
};

struct LoginServer {
  std::string url;
  std::string ca_bundle;

  template <typename Operation, typename Reply = typename Operation::Reply>
  Result<Reply, LoginFailure> call(const Operation& operation,
                                   const typename Operation::Request& fields = {}) const {
    Result<Reply> reply = json::decode<Reply>(BERTH_TRY(post(operation.path, json::encode(fields))));
    if (reply) return *std::move(reply);
    return tl::unexpected(
        LoginFailure{fmt::format("cannot read the reply of {}: {}", url, reply.error().message)});
  }

  Result<json::Value, LoginFailure> post(std::string_view path, const json::Value& body) const;
};
BERTH_FIELDS(LoginServer, url, ca_bundle)

struct SavedLogin {
  LoginServer server;
  std::string profile;
  std::string secret;  // empty after `berth logout`
  std::optional<api::LoginKey> key;
  Time renew_at{};
};
BERTH_FIELDS(SavedLogin, server, profile, secret, key, renew_at)

// Where the login of one config file's profile is kept. Makes the folder.
Result<std::string> login_file_for(const std::string& config_path, const std::string& profile);

// Hold the lock to change the file. Reading needs none.
Result<os::LockFile> lock_login(const std::string& file);
Result<SavedLogin> read_login(const std::string& file);
Result<> write_login(const std::string& file, const SavedLogin& login);

// The saved key, renewed once half of its life has gone. While it cannot be, it serves until it expires.
Result<api::LoginKey> current_key(const std::string& file);

}  // namespace berth::cli
