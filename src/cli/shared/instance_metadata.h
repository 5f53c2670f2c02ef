#pragma once

#include <string>

#include "buyer/launch/timetable.h"
#include "net/httpd/exchange.h"

namespace berth::cli {

// For a buyer::TimetableFollower.
void note_timetable_outage(const std::optional<client::Failure>& failure);

// The part of EC2's instance metadata service that interruption handlers poll. Thread-safe.
class InstanceMetadata {
 public:
  // IMDSv2 alone, unless `tokens_optional`.
  explicit InstanceMetadata(bool tokens_optional);

  httpd::Response answer(const httpd::Request& request, const buyer::Timetable& timetable) const;

 private:
  httpd::Response issue_token(const httpd::Request& request) const;
  std::string token_until(std::int64_t expiry) const;
  bool admits(const httpd::Request& request) const;

  bool tokens_optional_;
  std::string key_;  // Tokens are signed rather than kept, so that any number costs nothing.
};

}  // namespace berth::cli
