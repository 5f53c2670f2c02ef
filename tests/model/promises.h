#pragma once

#include <map>
#include <string>

#include "model/stored_records.h"

namespace berth::model {

// What customers were told, kept from their commands and the replies alone.
class Promises {
 public:
  void note_success(const Command& command, const Answer& answer, Time now);

  // What the BookingClerk has found to be as it was asked.
  void note_block(const std::string& id, int count, Span span) { by_id_[id] = {count, span}; }
  void note_ended(const std::string& id) { by_id_.erase(id); }

  // Each is in the stored records as it was sold, and nothing else is.
  void require_kept(const StoredRecords& stored, Time now);

 private:
  struct Promise {
    int count = 0;
    Span span;
    int months = 0;  // of a subscription, which has no end of its own here
  };

  std::map<std::string, Promise> by_id_;
};

}  // namespace berth::model
