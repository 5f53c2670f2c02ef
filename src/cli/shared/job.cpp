#include "cli/shared/job.h"

#include <spawn.h>
#include <sys/wait.h>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "base/os/descriptor.h"

// NOLINTNEXTLINE(readability-redundant-declaration): only glibc declares it.
extern char** environ;

namespace berth::cli {
namespace {

constexpr std::array<std::pair<std::string_view, int>, 6> kSignals{{{"term", SIGTERM},
                                                                    {"int", SIGINT},
                                                                    {"hup", SIGHUP},
                                                                    {"quit", SIGQUIT},
                                                                    {"usr1", SIGUSR1},
                                                                    {"usr2", SIGUSR2}}};

// As kill() takes it: negative for a group. Zero while there is no job.
std::atomic<pid_t> target = 0;
std::atomic<int> early_signal = 0;

void forward(int number, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  const bool from_keyboard = (number == SIGINT || number == SIGQUIT) && info->si_pid == 0;
  early_signal = number;
  // The terminal has told a job in our group already.
  if (const pid_t to = target; to != 0 && early_signal.exchange(0) != 0 && (to < 0 || !from_keyboard)) {
    ::kill(to, number);
  }
  errno = saved;
}

void forward_signals() {
  for (const auto& [name, number] : kSignals) {
    struct sigaction action = {};
    // What nohup has us ignore, the job ignores too.
    if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = forward;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    ::sigaction(number, &action, nullptr);
  }
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If it were ignored, the job's status would be lost.
}

}  // namespace

Result<int> parse_signal(std::string_view name) {
  std::string word = to_lower(name);
  if (word.starts_with("sig")) word.erase(0, 3);
  for (const auto& [known, number] : kSignals) {
    if (word == known || word == std::to_string(number)) return number;
  }
  return fail("the signal must be TERM, INT, HUP, QUIT, USR1 or USR2, not {}", quote(name));
}

Result<Job> Job::start(std::vector<std::string> argv, bool own_group) {
  invariant(target == 0 && !argv.empty(), "one job, with a program");
  std::vector<char*> words;
  for (std::string& word : argv) words.push_back(word.data());
  words.push_back(nullptr);

  forward_signals();
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (own_group) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t id = 0;
  const int error = posix_spawnp(&id, words.front(), nullptr, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return fail("cannot run {}: {}", quote(argv.front()), os::error_text(error));

  target = own_group ? -id : id;
  const Job job(id);
  if (const int number = early_signal.exchange(0); number != 0) job.signal(number);
  return job;
}

void Job::signal(int number) const {
  if (const pid_t to = target; to != 0) ::kill(to, number);
}

std::optional<int> Job::exit_status() const {
  int status = 0;
  if (::waitpid(id_, &status, WNOHANG) != id_) return std::nullopt;
  target = 0;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace berth::cli
