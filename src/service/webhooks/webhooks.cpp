#include "service/webhooks/webhooks.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "net/http/url.h"
#include "service/storage/stored.h"
#include "service/writer/memory.h"

namespace berth::service {
namespace {

using ledger::Code;
using ledger::refuse;

constexpr std::size_t kLongestUrl = 2048;
constexpr std::size_t kMostFilters = 100;
constexpr std::size_t kLongestFilter = 256;

ledger::Decision<> check_filters(const std::vector<std::string>& filters, std::string_view what) {
  const auto fits = [](const std::string& filter) {
    return !filter.empty() && filter.size() <= kLongestFilter;
  };
  if (filters.size() <= kMostFilters && std::ranges::all_of(filters, fits)) return {};
  return refuse(Code::invalid_value, "A webhook takes up to {} {}, each of 1 to {} bytes", kMostFilters, what,
                kLongestFilter);
}

ledger::Decision<> check(Work& work, const WebhookSpec& spec) {
  if (spec.url.size() > kLongestUrl) {
    return refuse(Code::invalid_value, "A webhook's URL is at most {} bytes", kLongestUrl);
  }
  const Result<http::Url> url = http::parse_url(spec.url);
  if (!url) return refuse(Code::invalid_value, "The webhook's URL cannot be used: {}", url.error().message);
  BERTH_TRY(check_filters(spec.types, "types"));
  BERTH_TRY(check_filters(spec.resources, "resources"));
  if (!work.principal().is_operator()) {
    if (spec.all_accounts)
      return refuse(Code::unauthorized, "Only the operator may get every account's events");
    if (!is_allowed_webhook_target(spec.url, work.state().policy().webhook_hosts)) {
      return refuse(Code::unauthorized,
                    "Webhooks may not go to {}; ask the operator to add it to webhook_hosts",
                    url->authority());
    }
  }
  if (list_webhooks(work, work.principal().account).size() >= kMaxWebhooks) {
    return refuse(Code::quota_exceeded, "An account may have {} webhooks; delete one first", kMaxWebhooks);
  }
  return {};
}

}  // namespace

ledger::Decision<Webhook> create_webhook(Work& work, WebhookSpec spec) {
  BERTH_TRY(check(work, spec));
  Memory& memory = work.memory();
  Webhook webhook{
      .id = "wh-" + to_hex(memory.effects.random_bytes(9)).substr(1),
      .account = work.principal().account,
      .spec = std::move(spec),
      .created_at = work.state().now(),
      .secret = std::string(kWebhookSecretPrefix) + crypto::base64_encode(memory.effects.random_bytes(32)),
      .cursor = work.state().counters().last_serial,
      .user = work.principal().user};
  work.put_document(kWebhooks, webhook.id, store::encode(webhook));
  work.audit(webhook.id);
  memory.webhooks.emplace(webhook.id, webhook);
  return webhook;
}

std::vector<Webhook> list_webhooks(Work& work, const std::string& account) {
  std::vector<Webhook> webhooks;
  for (const auto& [id, webhook] : work.memory().webhooks) {
    if (webhook.account == account) webhooks.emplace_back(webhook).secret.clear();
  }
  std::ranges::stable_sort(webhooks, {}, &Webhook::created_at);
  return webhooks;
}

ledger::Decision<> delete_webhook(Work& work, const std::string& id) {
  const auto& webhooks = work.memory().webhooks;
  const auto found = webhooks.find(id);
  if (found == webhooks.end() || !work.principal().controls(found->second.account, found->second.user)) {
    return refuse(Code::not_found, "There is no webhook {}", quote(id));
  }
  erase_webhook(work, id);
  return {};
}

void erase_webhook(Work& work, const std::string& id) {
  work.erase_document(kWebhooks, id);
  work.audit(id);
  work.memory().webhooks.erase(id);
}

bool is_allowed_webhook_target(std::string_view url, const std::vector<std::string>& hosts) {
  const Result<http::Url> target = http::parse_url(url);
  if (!target) return false;
  return std::ranges::any_of(hosts, [&](std::string_view entry) {
    const bool below = entry.starts_with("*.");
    const Result<http::Url> allowed =
        http::parse_url(fmt::format("{}://{}", target->scheme, entry.substr(below ? 2 : 0)));
    if (!allowed || allowed->port != target->port) return false;
    return below ? target->host.ends_with("." + allowed->host) : target->host == allowed->host;
  });
}

}  // namespace berth::service
