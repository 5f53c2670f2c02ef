#pragma once

#include <map>
#include <string>

#include "model/floor.h"

namespace berth::model {

// What customers were told, kept from their commands and the replies alone.
class Promises {
 public:
  void note_success(const Command& command, const Answer& answer, Time now);

  // Each is in the books as it was sold, and nothing else is.
  void require_kept(const Books& books, Time now);

 private:
  struct Promise {
    int count = 0;
    Span span;
    int months = 0;  // of a subscription, which has no end of its own here
  };

  std::map<std::string, Promise> by_id_;
};

// Whether the command plainly fits, with nothing moved, so that it must not be refused for lack of room.
bool plainly_fits(const Command& command, const Books& books, const Floors& floors, const Policy& policy,
                  Time now);

}  // namespace berth::model
