#pragma once

#include <list>
#include <vector>

#include "service/history/events.h"
#include "service/writer/statistics.h"
#include "service/writer/worker.h"

namespace berth::service {

// Feeds followers from the store, a page at a time, so that old events and new take the same path.
class Followers final : public Worker {
 public:
  explicit Followers(Statistics& statistics) : statistics_(statistics) {}

  void add(Follower follower);

  void prepare(Memory& memory) override;
  void proceed(const Memory& memory) override;
  void abandon() override;
  Milliseconds next_due() const override;

 private:
  struct Feed {
    Follower follower;
    bool behind = true;
    std::vector<ledger::Event> page;
    Milliseconds read_at{};
    Milliseconds keep_alive_at = kNever;
  };

  Statistics& statistics_;
  std::list<Feed> feeds_;
};

}  // namespace berth::service
