#include <csignal>
#include <cstdio>
#include <filesystem>

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/log.h"
#include "base/os/own_program.h"
#include "cli/framework/command.h"
#include "cli/output/terminal.h"
#include "cli/shared/shell_word.h"
#include "demo/sandbox.h"

namespace berth::cli {
namespace {

// Every AWS_ variable goes, since one for a single service's endpoint, or one that ignores endpoints, would
// win. The key is in the variables and no file is named, so once the demo has ended, calls fail on loopback.
constexpr std::string_view kDemoSettings = R"sh(# For sh, bash or zsh. Read it with `.`
eval "unset AWS_PROFILE $(env | sed -n 's/^\(AWS_[A-Za-z0-9_]*\)=.*/\1/p' | tr '\n' ' ')"
export AWS_ENDPOINT_URL={url} AWS_REGION={region} AWS_DEFAULT_REGION={region}
export AWS_ACCESS_KEY_ID={key_id} AWS_SECRET_ACCESS_KEY={secret}
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null AWS_EC2_METADATA_DISABLED=true
export XDG_STATE_HOME={own_folder}/state XDG_CACHE_HOME={own_folder}/cache AWS_CLI_SESSION_ID_DISABLED=true
no_proxy=${{no_proxy:-${{NO_PROXY:-}}}}
case $no_proxy in '*' | 127.0.0.1*) ;; *) no_proxy=127.0.0.1${{no_proxy:+,$no_proxy}} ;; esac
export no_proxy NO_PROXY="$no_proxy"
command -v berth >/dev/null || PATH=$PATH:{program_folder}
echo {greeting} >&2
)sh";

constexpr std::string_view kDemoWelcome = R"(A sandbox is running at {url}, with a sample fleet and teams.
Its prices are samples. Its clock stands at {time:.10} {hour:.5} UTC, until the
operator moves it in the console, or with `berth admin clock --advance 1d`.

This link opens the console as the operator, once. `berth console` gives more.
{link}

In another terminal, point berth and aws at the sandbox, and away from AWS:
  as a team's member:  . {member}
  or as the operator:  . {operator}

Then try:
  berth capacity --gpu-only
  berth book --gpus 2 --start "tomorrow 14:00" --for 4h
  berth capacity-blocks --gpus 128 --accelerator h100,h200 --days 7

Ctrl-C stops the sandbox and deletes it.
)";

// Gives the file's path as a word for the shell.
Result<std::string> write_demo_settings(const demo::Sandbox::Details& sandbox, std::string_view name,
                                        const demo::Sandbox::Visitor& visitor) {
  const std::string path = fmt::format("{}/{}", sandbox.folder, name);
  const std::filesystem::path program = BERTH_TRY(os::own_program());
  const std::string greeting = fmt::format("This shell now uses the sandbox, as {}.", visitor.description);
  BERTH_TRY(os::write_file(
      path, fmt::format(kDemoSettings, fmt::arg("url", sandbox.url), fmt::arg("region", sandbox.region),
                        fmt::arg("key_id", shell_word(visitor.key.access_key_id)),
                        fmt::arg("secret", shell_word(visitor.key.secret_access_key)),
                        fmt::arg("own_folder", shell_word(path + "-files")),
                        fmt::arg("program_folder", shell_word(program.parent_path())),
                        fmt::arg("greeting", shell_word(greeting)))));
  return shell_word(path);
}

Result<> welcome_to_demo(const demo::Sandbox::Details& sandbox) {
  const std::string member = BERTH_TRY(write_demo_settings(sandbox, "member", sandbox.member));
  const std::string as_operator = BERTH_TRY(write_demo_settings(sandbox, "operator", sandbox.operator_));
  const std::string time = format_time(sandbox.time);
  const std::string text = fmt::format(kDemoWelcome, fmt::arg("url", sandbox.url), fmt::arg("time", time),
                                       fmt::arg("hour", time.substr(time.find('T') + 1)),
                                       fmt::arg("link", bold(sandbox.sign_in_link)),
                                       fmt::arg("member", member), fmt::arg("operator", as_operator));
  // print() would end the process if this failed, and leave the folder behind.
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    return fail("cannot write the output");
  return {};
}

Result<Exit> run_demo(const Arguments& /*arguments*/) {
  // Unlike stop_on_signal(), this lets no second signal cut the cleaning short: a terminal that is closed
  // sends two. They are blocked before any thread starts.
  sigset_t endings;
  sigemptyset(&endings);
  for (const int ending : {SIGINT, SIGTERM}) sigaddset(&endings, ending);
  // Under nohup, it outlives the terminal.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN && std::signal(SIGHUP, SIG_DFL) != SIG_ERR)
    sigaddset(&endings, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);

  log::configure({.level = log::Level::kError});
  const auto sandbox = BERTH_TRY(demo::Sandbox::start(os::wall_time()));
  BERTH_TRY(welcome_to_demo(sandbox->details()));
  int received = 0;
  sigwait(&endings, &received);
  return Exit::done;
}

}  // namespace

Commands demo_commands() {
  return {
      {.name = "demo",
       .summary = "Try Berth in a sandbox, with a sample fleet and its console",
       .description =
           "Starts a server for this machine alone, in a temporary folder, with sample teams, prices and "
           "five "
           "weeks of history. It needs no file, key or network. It prints a link to the console, and a line "
           "that points berth and the aws CLI at the sandbox, in sh, bash or zsh. That shell stays away from "
           "AWS, and from your orders and caches, until you close it. Ctrl-C deletes the sandbox.",
       .examples = {{"Start a sandbox", "berth demo"}},
       .run = run_demo}};
}

}  // namespace berth::cli
