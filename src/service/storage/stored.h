#pragma once

// The service's own documents. These lists are the format on disk: only ever add to the end of one.

#include <string_view>

#include "base/core/invariant.h"
#include "service/history/pruned.h"
#include "service/identity/access_keys.h"
#include "service/identity/key_pairs.h"
#include "service/identity/vault.h"
#include "service/webhooks/webhooks.h"
#include "service/writer/timekeeper.h"
#include "store/codec.h"

namespace berth::service {

inline constexpr std::string_view kAccessKeys = "access-key";  // by id
inline constexpr std::string_view kUsers = "user";             // by account and name
inline constexpr std::string_view kWebhooks = "webhook";       // by id
inline constexpr std::string_view kKeyPairs = "key-pair";      // by account and name
inline constexpr std::string_view kReplies = "reply";          // by a digest of holder and token
inline constexpr std::string_view kServer = "server";          // one of each of these:
inline constexpr std::string_view kClockHold = "clock-hold";
inline constexpr std::string_view kPruned = "pruned";

struct KeptReply {
  std::string request_digest;
  Reply reply;
  std::string user;  // who asked; the reply may hold their secrets
};

}  // namespace berth::service

namespace berth::store {

BERTH_STORED_FIELDS(service::UserId, it.account, it.name);
BERTH_STORED_FIELDS(service::User, it.id, it.role, it.email, it.origin, it.subject, it.confirmed_until,
                    it.created_at, it.added_by, it.changed_role);
BERTH_STORED_FIELDS(service::AccessKey, it.id, it.account, it.name, it.cluster, it.created_at, it.secret,
                    it.user, it.made_by, it.expires_at);
BERTH_STORED_FIELDS(service::KeyPair, it.id, it.name, it.type, it.fingerprint, it.public_key, it.created_at,
                    it.tags, it.user);
BERTH_STORED_FIELDS(service::WebhookSpec, it.url, it.types, it.resources, it.all_accounts);
BERTH_STORED_FIELDS(service::Webhook, it.id, it.account, it.spec, it.created_at, it.secret, it.cursor,
                    it.delivered, it.last_delivered_at, it.failures, it.last_error, it.user);
BERTH_STORED_FIELDS(service::Reply, it.status, it.content_type, it.body);
BERTH_STORED_FIELDS(service::KeptReply, it.request_digest, it.reply, it.user);
BERTH_STORED_FIELDS(service::Timekeeper::Hold, it.ahead, it.after_gap);
BERTH_STORED_FIELDS(service::Pruned::Mark, it.serial, it.time);
BERTH_STORED_FIELDS(service::Pruned, it.events, it.audit, it.audit_entries);

}  // namespace berth::store

namespace berth::service {

// For a value that the vault has opened, and so vouches for.
template <typename T>
T decode_document(std::string_view value) {
  std::optional<T> decoded = store::decode<T>(value);
  invariant(decoded.has_value(), "an authentic document can be read");
  return *std::move(decoded);
}

// One of the kind kServer.
template <typename T>
Result<std::optional<T>> read_one(store::Store& store, const Vault& vault, std::string_view name) {
  const std::optional<store::Document> found = BERTH_TRY(store.document(kServer, name));
  if (!found) return std::nullopt;
  return decode_document<T>(BERTH_TRY(vault.open(*found)));
}

template <typename T>
Result<std::map<std::string, T>> read_all(store::Store& store, const Vault& vault, std::string_view kind) {
  std::map<std::string, T> all;
  for (const store::Document& document : BERTH_TRY(store.documents(kind, {}))) {
    all.emplace(document.name, decode_document<T>(BERTH_TRY(vault.open(document))));
  }
  return all;
}

}  // namespace berth::service
