#pragma once

// Subscriptions that post events to a URL: signed, in order, at least once. See docs/webhooks.md.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/model/refusal.h"
#include "service/writer/work.h"

namespace berth::service {

inline constexpr std::size_t kMaxWebhooks = 20;  // for one account
inline constexpr std::string_view kWebhookSecretPrefix = "whsec_";

struct WebhookSpec {
  std::string url;
  std::vector<std::string> types;      // detail-types; empty takes all
  std::vector<std::string> resources;  // ids or ARNs; empty takes all
  bool all_accounts = false;           // for the operator alone
};

struct Webhook {
  std::string id;  // wh-...
  std::string account;
  WebhookSpec spec;
  Time created_at{};
  std::string secret;  // given only by create_webhook()

  ledger::Serial cursor = 0;          // every event up to this one has been delivered or filtered out
  std::int64_t delivered = 0;         // how many
  Time last_delivered_at = kForever;  // real time
  int failures = 0;                   // since the last delivery
  std::string last_error;
  std::string user;  // who made it; empty if it is older than users
};

// For the principal's account, from the next event on. A tenant's URL must be allowed by the fleet's policy.
ledger::Decision<Webhook> create_webhook(Work& work, WebhookSpec spec);

std::vector<Webhook> list_webhooks(Work& work, const std::string& account);

// One that the principal does not control is not found.
ledger::Decision<> delete_webhook(Work& work, const std::string& id);
void erase_webhook(Work& work, const std::string& id);  // whoever asks

// Whether a URL's host is in Policy::webhook_hosts. `*.example.org` stands for names below example.org, and
// an entry with no port allows the scheme's own alone.
bool is_allowed_webhook_target(std::string_view url, const std::vector<std::string>& hosts);

}  // namespace berth::service
