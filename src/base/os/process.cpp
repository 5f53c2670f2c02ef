#include "base/os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "base/os/descriptor.h"

// NOLINTNEXTLINE(readability-redundant-declaration): only glibc declares it.
extern char** environ;

namespace berth::os {
namespace {

using Clock = std::chrono::steady_clock;

// POSIX cannot wait for a pipe and a child at once without owning SIGCHLD, so the child is looked at
// this often when its pipes are quiet.
constexpr int kLongestPauseMs = 20;

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) return fail("cannot create a pipe: {}", error_text(errno));
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

struct Pipes {
  Pipe in;
  Pipe out;
  Pipe err;
};

std::vector<std::string> environment_of(const Command& command) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view name = variable.substr(0, variable.find('='));
    const auto replaces = [name](const auto& added) { return added.first == name; };
    if (std::ranges::none_of(command.environment, replaces)) variables.emplace_back(variable);
  }
  for (const auto& [name, value] : command.environment)
    variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

Result<std::vector<char*>> c_strings(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (auto& text : texts) {
    if (text.find('\0') != std::string::npos) return fail("a program cannot be given text with a NUL byte");
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

// For a C library that cannot close a range. Closing a number that is not open does no harm, so this goes
// well past the highest, in case another thread opens more before the child starts.
[[maybe_unused]] void close_each_descriptor(posix_spawn_file_actions_t& actions) {
  constexpr std::int64_t kMargin = 1024;
  std::int64_t highest = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/dev/fd", error), end; entry != end; entry.increment(error))
    highest = std::max(highest, parse_integer(entry->path().filename().native()).value_or(0));
  for (int number = STDERR_FILENO + 1; number <= highest + kMargin; ++number)
    posix_spawn_file_actions_addclose(&actions, number);
}

// With pipes the child starts clean, with none of our sockets, blocked signals or ignored signals. Without,
// it inherits all of them.
Result<pid_t> spawn(const Command& command, const Pipes* pipes) {
  auto arguments = command.argv;
  auto variables = environment_of(command);
  const auto argv = BERTH_TRY(c_strings(arguments));
  const auto envp = BERTH_TRY(c_strings(variables));

  int flags = command.interactive ? 0 : POSIX_SPAWN_SETPGROUP;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (pipes != nullptr) {
    flags |= POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    posix_spawn_file_actions_adddup2(&actions, pipes->in.reader.number(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, pipes->out.writer.number(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, pipes->err.writer.number(), STDERR_FILENO);
#if defined(__APPLE__)
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#elif defined(__FreeBSD__) || (defined(__GLIBC__) && __GLIBC_MINOR__ >= 34)
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#else
    close_each_descriptor(actions);
#endif
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, static_cast<short>(flags));
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  pid_t id = 0;
  const int error = posix_spawnp(&id, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail("cannot run {}: {}", quote(command.argv[0]), error_text(error));
  return id;
}

class Child {
 public:
  Child(const Command& command, pid_t id, Pipes pipes)
      : command_(command), id_(id), pipes_(std::move(pipes)), input_(command.input) {
    // We keep stdin's reading end open, so that writing to a child that has gone raises no SIGPIPE.
    pipes_.out.writer.close();
    pipes_.err.writer.close();
    for (const auto* end : {&pipes_.in.writer, &pipes_.out.reader, &pipes_.err.reader}) {
      ::fcntl(end->number(), F_SETFL, O_NONBLOCK);
    }
  }

  Exit wait(const std::stop_token& stop) {
    const auto deadline = Clock::now() + command_.timeout;
    for (int pause_ms = 1; !reap(WNOHANG);) {
      const bool late = command_.timeout.count() > 0 && Clock::now() >= deadline;
      if (late || stop.stop_requested()) {
        ::kill(command_.interactive ? id_ : -id_, SIGKILL);
        ::kill(id_, SIGKILL);  // It may have left its group.
        reap(0);
        exit_.cause = late ? Exit::Cause::kTimedOut : Exit::Cause::kCancelled;
        break;
      }
      pause_ms = exchange(pause_ms) ? 1 : std::min(pause_ms * 2, kLongestPauseMs);
    }
    // Bounded, since a grandchild may go on writing for ever. No pipe holds more.
    constexpr int kMostReads = 32;
    for (int reads = 0; reads < kMostReads && exchange(0); ++reads) {
    }
    return std::move(exit_);
  }

 private:
  bool reap(int options) {
    int status = 0;
    pid_t result = ::waitpid(id_, &status, options);
    while (result < 0 && errno == EINTR) result = ::waitpid(id_, &status, options);
    if (result == 0) return false;
    if (result < 0) {
      exit_.code = -1;  // Someone else reaped it, as when SIGCHLD is ignored: its fate is unknown.
    } else if (WIFSIGNALED(status)) {
      exit_.cause = Exit::Cause::kSignalled;
      exit_.code = WTERMSIG(status);
    } else {
      exit_.code = WEXITSTATUS(status);
    }
    return true;
  }

  // Moves what data is ready, and says whether any was.
  bool exchange(int wait_ms) {
    if (input_.empty()) pipes_.in.writer.close();
    std::array<pollfd, 3> ends{{{pipes_.in.writer.number(), POLLOUT, 0},
                                {pipes_.out.reader.number(), POLLIN, 0},
                                {pipes_.err.reader.number(), POLLIN, 0}}};
    if (::poll(ends.data(), ends.size(), wait_ms) <= 0) return false;
    if (ends[0].revents != 0) {
      const ssize_t count = ::write(ends[0].fd, input_.data(), input_.size());
      if (count > 0) input_.remove_prefix(static_cast<std::size_t>(count));
    }
    if (ends[1].revents != 0) collect(pipes_.out.reader, exit_.out);
    if (ends[2].revents != 0) collect(pipes_.err.reader, exit_.err);
    return true;
  }

  void collect(Descriptor& pipe, std::string& output) {
    std::array<char, std::size_t{64} << 10> buffer{};
    const ssize_t count = ::read(pipe.number(), buffer.data(), buffer.size());
    if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) pipe.close();
    if (count <= 0) return;
    const auto arrived = static_cast<std::size_t>(count);
    const auto kept = std::min(arrived, command_.max_output_bytes - output.size());
    output.append(buffer.data(), kept);
    exit_.truncated = exit_.truncated || kept < arrived;
  }

  const Command& command_;
  pid_t id_;
  Pipes pipes_;
  std::string_view input_;
  Exit exit_;
};

constexpr std::array<std::pair<std::string_view, int>, 6> kSignals{{{"term", SIGTERM},
                                                                    {"int", SIGINT},
                                                                    {"hup", SIGHUP},
                                                                    {"quit", SIGQUIT},
                                                                    {"usr1", SIGUSR1},
                                                                    {"usr2", SIGUSR2}}};

// As kill() takes it: negative for a group. Zero while there is no job.
std::atomic<pid_t> job_target = 0;
std::atomic<int> early_signal = 0;

void forward_signal(int number, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  const bool from_keyboard = (number == SIGINT || number == SIGQUIT) && info->si_pid == 0;
  early_signal = number;
  // The terminal has told a job in our group already.
  if (const pid_t to = job_target; to != 0 && early_signal.exchange(0) != 0 && (to < 0 || !from_keyboard)) {
    ::kill(to, number);
  }
  errno = saved;
}

void forward_signals() {
  for (const auto& [name, number] : kSignals) {
    struct sigaction action = {};
    // What nohup has us ignore, the job ignores too.
    if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = forward_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    ::sigaction(number, &action, nullptr);
  }
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If it were ignored, the job's status would be lost.
}

}  // namespace

std::string Exit::describe() const {
  switch (cause) {
    case Cause::kSignalled:
      return fmt::format("was killed by signal {}", code);
    case Cause::kTimedOut:
      return "timed out";
    case Cause::kCancelled:
      return "was cancelled";
    case Cause::kExited:
      break;
  }
  return fmt::format("exited with status {}", code);
}

Result<Exit> run(const Command& command, const std::stop_token& stop) {
  if (command.argv.empty()) return fail("there is no program to run: the command is empty");
  if (stop.stop_requested()) return Exit{.cause = Exit::Cause::kCancelled};
  Pipes pipes;
  for (Pipe* pipe : {&pipes.in, &pipes.out, &pipes.err}) *pipe = BERTH_TRY(make_pipe());
  const pid_t id = BERTH_TRY(spawn(command, &pipes));
  return Child(command, id, std::move(pipes)).wait(stop);
}

Error replace_process(std::vector<std::string> argv) {
  std::vector<char*> words;
  for (std::string& word : argv) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  return {fmt::format("cannot run {}: {}", argv.front(), std::strerror(errno))};
}

Result<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char open_quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char letter = line[i];
    if (open_quote == 0 && (letter == ' ' || letter == '\t' || letter == '\n' || letter == '\r')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (open_quote != 0 && letter == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (letter == '\'' || letter == '"')) {
      open_quote = letter;
    } else if (letter == '\\' && open_quote != '\'') {
      if (++i == line.size()) return fail("the command ends with a backslash");
      const bool special = std::string_view("\"\\$`").find(line[i]) != std::string_view::npos;
      if (open_quote == '"' && !special) words.back() += '\\';
      words.back() += line[i];
    } else {
      words.back() += letter;
    }
  }
  if (open_quote != 0) return fail("the command has a {} that is never closed", open_quote);
  return words;
}

Result<int> parse_signal(std::string_view name) {
  std::string word = to_lower(name);
  if (word.starts_with("sig")) word.erase(0, 3);
  for (const auto& [known, number] : kSignals) {
    if (word == known || word == std::to_string(number)) return number;
  }
  return fail("the signal must be TERM, INT, HUP, QUIT, USR1 or USR2, not {}", quote(name));
}

Result<Job> Job::start(std::vector<std::string> argv, bool own_group) {
  invariant(job_target == 0 && !argv.empty(), "one job, with a program");
  forward_signals();
  const pid_t id = BERTH_TRY(spawn({.argv = std::move(argv), .interactive = !own_group}, nullptr));
  job_target = own_group ? -id : id;
  const Job job(id);
  if (const int number = early_signal.exchange(0); number != 0) job.signal(number);
  return job;
}

void Job::signal(int number) const {
  if (const pid_t to = job_target; to != 0) ::kill(to, number);
}

std::optional<int> Job::exit_status() const {
  int status = 0;
  if (::waitpid(id_, &status, WNOHANG) != id_) return std::nullopt;
  job_target = 0;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace berth::os
