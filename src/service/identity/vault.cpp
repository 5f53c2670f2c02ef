#include "service/identity/vault.h"

#include "base/crypto/crypto.h"

namespace berth::service {
namespace {

std::string context_of(const store::Document& document) {
  return fmt::format("{}\n{}\n{}", document.kind, document.expires_at.time_since_epoch().count(),
                     document.name);
}

}  // namespace

Vault::Vault(std::string master_key)
    : master_key_(std::move(master_key)), documents_key_(key_for("documents")) {}

std::string Vault::key_for(std::string_view purpose) const {
  return crypto::hmac_sha256(master_key_, purpose);
}

store::Document Vault::seal(std::string_view kind, std::string_view name, std::string_view value,
                            Time expires_at) const {
  store::Document document{.kind = std::string(kind), .name = std::string(name), .expires_at = expires_at};
  document.value = crypto::seal(documents_key_, value, context_of(document));
  return document;
}

Result<std::string> Vault::open(const store::Document& document) const {
  auto value = crypto::open(documents_key_, document.value, context_of(document));
  if (!value) return fail("the database is damaged: a row of the table documents is not as it was written");
  return *std::move(value);
}

}  // namespace berth::service
