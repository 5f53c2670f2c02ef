#pragma once

// The keys that sign requests.

#include "api/common.h"

namespace berth::api {

struct Key {
  std::string access_key_id;
  std::string account_id;
  std::string name;
  std::optional<std::string> cluster;
  Time created_at;
  std::optional<std::string> secret_access_key;
  std::optional<std::string> user;     // Null for a cluster's.
  std::optional<std::string> made_by;  // As NAME, or as ACCOUNT/NAME if they are of another account.
  std::optional<Time> expires_at;
  static constexpr std::string_view kListKey = "keys";
  static constexpr std::array kAddedLater{"user", "made_by", "expires_at"};
};
BERTH_REPLY(Key, access_key_id, account_id, name, cluster, created_at, secret_access_key, user, made_by,
            expires_at)

// Members and viewers are shown only their own.
struct KeyQuery {
  Omittable<std::string> account;
  bool all_accounts = false;
  Omittable<std::string> user;
};
BERTH_REQUEST(KeyQuery, account, all_accounts, user)

struct NewKey {
  std::string name;
  Omittable<std::string> account;  // For the operator.
  // For the operator. The key can then call only that cluster's routes.
  Omittable<std::string> cluster;
  // For an admin. By default the caller or, in another account, a new admin who is named for the key.
  Omittable<std::string> user;
  // Counted in real time, even in a sandbox. Someone who signs in by single sign-on must give it for a key of
  // their own, and at most 30d.
  Omittable<Duration> expires_in;
  static constexpr std::array kRules{required("name")};
};
BERTH_REQUEST(NewKey, name, account, cluster, user, expires_in)

inline constexpr Operation<KeyQuery, List<Key>> kListKeys{"GET", "/v1/keys", "listKeys"};
inline constexpr Operation<NewKey, Key> kCreateKey{"POST", "/v1/keys", "createKey"};
inline constexpr Operation<Empty, Empty> kRevokeKey{"DELETE", "/v1/keys/{id}", "revokeKey"};

}  // namespace berth::api
