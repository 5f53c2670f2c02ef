#pragma once

#include "service/writer/statistics.h"
#include "service/writer/worker.h"

namespace berth::service {

class StatementCloser final : public Worker {
 public:
  explicit StatementCloser(Statistics& /*statistics*/) {}

  void prepare(Memory& /*memory*/) override {}
  void proceed(const Memory& /*memory*/) override {}
  void abandon() override {}
  Milliseconds next_due() const override { return kNever; }

  // Whether a month has ended whose statements are not all closed yet.
  bool is_closing() const { return false; }
};

}  // namespace berth::service
