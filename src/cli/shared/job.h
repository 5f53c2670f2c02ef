#pragma once

#include <sys/types.h>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"

namespace berth::cli {

// TERM, SIGUSR1, usr2 and the like.
Result<int> parse_signal(std::string_view name);

// A program that runs in this one's stead: on its terminal and files, and hearing the signals that are
// sent to it. A process may start only one.
class Job {
 public:
  // With `own_group`, signals reach the job's children too, and it cannot read from the terminal.
  static Result<Job> start(std::vector<std::string> argv, bool own_group);

  void signal(int number) const;

  // Never waits. Once the job has ended, its status as a shell gives it: 128 + N for signal N.
  std::optional<int> exit_status() const;

 private:
  explicit Job(pid_t id) : id_(id) {}

  pid_t id_;
};

}  // namespace berth::cli
