#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "service/writer/statistics.h"
#include "service/writer/worker.h"

namespace berth::service {

// The header webhook-signature, as the Standard Webhooks specification gives it.
std::string sign_webhook(std::string_view secret, std::string_view id, Time sent_at, std::string_view body);

// Each webhook has one delivery under way at most, and waits for no other.
class WebhookSender final : public Worker {
 public:
  explicit WebhookSender(Statistics& statistics) : statistics_(statistics) {}

  void prepare(Memory& memory) override;
  void proceed(const Memory& memory) override;
  void abandon() override { deliveries_.clear(); }
  Milliseconds next_due() const override;

 private:
  struct Delivery {
    std::deque<ledger::Event> waiting;
    ledger::Serial read_to = 0;
    bool behind = true;
    bool sending = false;
    std::optional<Result<>> outcome;  // of the last delivery, until it is written down
    Milliseconds retry_at{};
  };

  void record(Memory& memory, Webhook& webhook, Delivery& delivery, const Result<>& outcome);
  static Result<> refill(Memory& memory, Webhook& webhook, Delivery& delivery);

  Statistics& statistics_;
  std::map<std::string, std::shared_ptr<Delivery>> deliveries_;  // by the webhook's id
  std::string last_refilled_;
};

}  // namespace berth::service
