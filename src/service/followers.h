#pragma once

#include <list>
#include <vector>

#include "service/errand.h"
#include "service/events.h"
#include "service/tally.h"

namespace berth::service {

// Feeds followers from the store, a page at a time, so that old events and new take the same path.
class Followers final : public Errand {
 public:
  explicit Followers(Tally& tally) : tally_(tally) {}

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

  Tally& tally_;
  std::list<Feed> feeds_;
};

}  // namespace berth::service
