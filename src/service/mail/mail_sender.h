#pragma once

#include "service/writer/statistics.h"
#include "service/writer/worker.h"

namespace berth::service {

class MailSender final : public Worker {
 public:
  explicit MailSender(Statistics& /*statistics*/) {}

  void prepare(Memory& /*memory*/) override {}
  void proceed(const Memory& /*memory*/) override {}
  void abandon() override {}
  Milliseconds next_due() const override { return kNever; }
};

}  // namespace berth::service
