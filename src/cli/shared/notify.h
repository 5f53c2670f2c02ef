#pragma once

#include <string>
#include <vector>

#include "base/json/json.h"
#include "cli/framework/command.h"

namespace berth::cli {

// --exec and --webhook, which Notifier::from() reads.
Options notify_options();

// Tells the user's program and webhook of something that happened.
class Notifier {
 public:
  static Result<Notifier> from(const Arguments& arguments);

  bool has_listener() const { return !program_.empty() || !webhook_.empty(); }

  // One for each listener, so that one which failed can be told again alone.
  std::vector<Notifier> apart() const;

  // The program reads `event`, an object, as one line on stdin; the webhook gets it in a POST. Both find
  // `text` in it, which is what Slack shows. Warns of each that could not be told, and then gives false.
  bool send(std::string_view text, json::Object event) const;

 private:
  std::vector<std::string> program_;
  std::string webhook_;
};

}  // namespace berth::cli
