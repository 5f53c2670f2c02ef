#pragma once

#include <sys/types.h>
#include <chrono>
#include <cstddef>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/core/result.h"

namespace berth::os {

struct Command {
  // The program, looked up in PATH unless it holds a slash, then its arguments. No shell reads them.
  std::vector<std::string> argv;
  // Written to stdin, which is then closed.
  std::string input;
  // Added to this process's variables, replacing those of the same name.
  std::vector<std::pair<std::string, std::string>> environment;
  // Zero for none.
  std::chrono::milliseconds timeout = std::chrono::minutes(1);
  // For each of stdout and stderr. The rest is read and dropped.
  std::size_t max_output_bytes = std::size_t{1} << 20;
  // Leaves the program in our process group, so that it can prompt at the terminal and hears Ctrl-C.
  // A timeout then kills the program alone, not its children.
  bool interactive = false;
};

struct Exit {
  enum class Cause { kExited, kSignalled, kTimedOut, kCancelled };

  Cause cause = Cause::kExited;
  int code = 0;  // The exit status, or the signal's number.
  std::string out;
  std::string err;
  bool truncated = false;

  bool succeeded() const { return cause == Cause::kExited && code == 0; }

  // "exited with status 2", "was killed by signal 9", "timed out", "was cancelled".
  std::string describe() const;
};

// Runs a program to its end. A timeout or a stop request kills its whole process group; children that
// it leaves behind on exiting are neither killed nor awaited. Fails only if it could not be started.
// Thread-safe.
Result<Exit> run(const Command& command, const std::stop_token& stop = {});

// Makes this process the program, looked up in PATH. Returns only if it could not.
Error replace_process(std::vector<std::string> argv);

// Splits a command line into words by a POSIX shell's rules for quotes and backslashes. Expands nothing.
Result<std::vector<std::string>> split_words(std::string_view line);

// TERM, SIGUSR1, usr2 and the like.
Result<int> parse_signal(std::string_view name);

// A program that shares this one's terminal and files, and is passed the signals that this one gets.
// A process may start only one.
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

}  // namespace berth::os
