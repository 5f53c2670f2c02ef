#include "service/webhooks/webhook_sender.h"

#include "base/crypto/crypto.h"
#include "base/os/log.h"
#include "service/history/events.h"
#include "service/storage/stored.h"

namespace berth::service {
namespace {

constexpr std::size_t kPageSize = 100;
constexpr std::size_t kPagesPerBatch = 10;  // however many webhooks are behind
constexpr Milliseconds kTimeout{10'000};
constexpr Duration kLongestWait = 5 * kMinute;

bool wants(const WebhookSpec& spec, const ledger::Event& event) {
  const auto names = [&](const std::string& resource) { return concerns(event, resource); };
  return subscribed_type(event, spec.types) &&
         (spec.resources.empty() || std::ranges::any_of(spec.resources, names));
}

std::string account_followed_by(const Webhook& webhook) {
  return webhook.spec.all_accounts ? "" : webhook.account;
}

http::Request request_to_deliver(const Webhook& webhook, const ledger::Event& event, Time now) {
  std::string body = format_envelope(event, subscribed_type(event, webhook.spec.types).value_or(""));
  return {.method = "POST",
          .url = webhook.spec.url,
          .headers = {{"Content-Type", "application/json"},
                      {"webhook-id", event.id},
                      {"webhook-timestamp", std::to_string(now.time_since_epoch().count())},
                      {"webhook-signature", sign_webhook(webhook.secret, event.id, now, body)}},
          .body = std::move(body),
          .repeatable = true,
          .timeout = kTimeout,
          .max_response_bytes = std::size_t{64} << 10,
          .on_data = [](std::string_view) { return true; }};
}

// A webhook does no more than its user could ask for now.
Result<> check_still_allowed(const Memory& memory, const Webhook& webhook) {
  const User* user = memory.directory.find_user({webhook.account, webhook.user});
  if (user != nullptr && user->confirmed_until <= memory.time.now())
    return fail("the identity provider has not confirmed its user");
  if (webhook.account == memory.head.operator_account && (user == nullptr || user->role == Role::admin))
    return {};
  if (webhook.spec.all_accounts) return fail("its user is no longer an operator");
  if (is_allowed_webhook_target(webhook.spec.url, memory.ledger.state().policy().webhook_hosts)) return {};
  return fail("the operator no longer allows this host");
}

// The receiver's body is never kept: it could be a page that the tenant may not read.
Result<> judge(const http::Completion& outcome) {
  if (!outcome) return fail("{}", outcome.error().message);
  if (!outcome->ok()) return fail("the receiver answered {}", outcome->status);
  return {};
}

}  // namespace

std::string sign_webhook(std::string_view secret, std::string_view id, Time sent_at, std::string_view body) {
  const std::string key = crypto::base64_decode(secret.substr(kWebhookSecretPrefix.size())).value();
  const std::string signed_text = fmt::format("{}.{}.{}", id, sent_at.time_since_epoch().count(), body);
  return "v1," + crypto::base64_encode(crypto::hmac_sha256(key, signed_text));
}

void WebhookSender::prepare(Memory& memory) {
  std::erase_if(deliveries_, [&](const auto& entry) { return !memory.webhooks.contains(entry.first); });
  std::vector<Webhook*> empty;
  for (auto& [id, webhook] : memory.webhooks) {
    std::shared_ptr<Delivery>& delivery = deliveries_[id];
    if (!delivery) delivery = std::make_shared<Delivery>(Delivery{.read_to = webhook.cursor});
    if (const auto outcome = std::exchange(delivery->outcome, std::nullopt))
      record(memory, webhook, *delivery, *outcome);
    delivery->behind = delivery->behind || memory.batch.has_events_for(account_followed_by(webhook));
    if (delivery->behind && delivery->waiting.empty() && delivery->retry_at <= memory.clock.uptime())
      empty.push_back(&webhook);
  }
  // They take turns, in the order of their ids.
  std::ranges::rotate(empty, std::ranges::upper_bound(empty, last_refilled_, {}, &Webhook::id));
  empty.resize(std::min(empty.size(), kPagesPerBatch));
  for (Webhook* webhook : empty) {
    last_refilled_ = webhook->id;
    Delivery& delivery = *deliveries_.at(webhook->id);
    if (const Result<> read = refill(memory, *webhook, delivery); !read)
      record(memory, *webhook, delivery, read);
  }
}

void WebhookSender::record(Memory& memory, Webhook& webhook, Delivery& delivery, const Result<>& outcome) {
  delivery.sending = false;
  if (outcome) {
    ++statistics_.webhook_deliveries;
    webhook.cursor = delivery.waiting.size() == 1 ? delivery.read_to : delivery.waiting.front().serial;
    delivery.waiting.pop_front();
    ++webhook.delivered;
    webhook.last_delivered_at = memory.time.now();
    webhook.failures = 0;
    webhook.last_error.clear();
  } else {
    ++statistics_.webhook_failures;
    webhook.last_error = outcome.error().message;
    delivery.retry_at = memory.clock.uptime() + back_off(++webhook.failures, kLongestWait);
    log::warning("webhook failed",
                 {{"webhook", webhook.id}, {"failures", webhook.failures}, {"error", webhook.last_error}});
  }
  memory.put_document(kWebhooks, webhook.id, store::encode(webhook));
}

Result<> WebhookSender::refill(Memory& memory, Webhook& webhook, Delivery& delivery) {
  auto page = BERTH_TRY(memory.events({account_followed_by(webhook), delivery.read_to, kPageSize}));
  delivery.behind = page.size() == kPageSize;
  for (ledger::Event& event : page) {
    delivery.read_to = event.serial;
    if (wants(webhook.spec, event)) delivery.waiting.push_back(std::move(event));
  }
  // Not worth a write: after a restart, these are only filtered out again.
  if (delivery.waiting.empty()) webhook.cursor = delivery.read_to;
  return {};
}

void WebhookSender::proceed(const Memory& memory) {
  for (const auto& [id, delivery] : deliveries_) {
    if (delivery->sending || delivery->waiting.empty() || delivery->retry_at > memory.clock.uptime())
      continue;
    delivery->sending = true;
    const Webhook& webhook = memory.webhooks.at(id);
    if (Result<> allowed = check_still_allowed(memory, webhook); !allowed) {
      delivery->outcome = std::move(allowed);
      continue;
    }
    memory.effects.send(
        request_to_deliver(webhook, delivery->waiting.front(), memory.time.now()),
        [kept = delivery](const http::Completion& outcome) { kept->outcome = judge(outcome); });
  }
}

Milliseconds WebhookSender::next_due() const {
  Milliseconds due = kNever;
  for (const auto& [id, delivery] : deliveries_) {
    if (delivery->outcome) return {};
    if (!delivery->sending && (delivery->behind || !delivery->waiting.empty()))
      due = std::min(due, delivery->retry_at);
  }
  return due;
}

}  // namespace berth::service
