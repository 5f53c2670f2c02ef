#include <algorithm>
#include <csignal>
#include <string>
#include <vector>

#include "base/core/text.h"
#include "base/os/environment.h"
#include "cli/framework/command_table.h"
#include "cli/framework/help.h"
#include "cli/framework/parse.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

using Words = std::vector<std::string>;

bool takes_value(const std::string& word) {
  for (const Command& command : command_table().all()) {
    for (const Option& option : command.options) {
      if (!option.value.empty() && std::ranges::count(spellings(option), word) > 0) return true;
    }
  }
  return false;
}

// For the commands that truffle has and Berth does not: what to use instead.
std::string_view replacement_for(std::string_view word) {
  if (word == "app") return "`berth search --accelerator MODEL`";
  return word == "available" ? "`berth az`, `berth quotas` and `berth capacity-blocks`" : "";
}

// Removes the words that name a command. Options may come before and between them.
Result<const Command*> take_command(Words& words) {
  const CommandTable& table = command_table();
  const Command* command = &table.root();
  for (auto word = words.begin(); word != words.end() && *word != "--";) {
    if (word->starts_with('-')) {
      if (command->run != nullptr && table.children(*command).empty()) break;
      word += takes_value(*word) && word + 1 != words.end() ? 2 : 1;
    } else if (const Command* child = table.child(*command, *word)) {
      command = child;
      word = words.erase(word);
    } else if (command->run != nullptr) {
      break;
    } else if (command->name.empty() && !replacement_for(*word).empty()) {
      return fail("Berth leaves out truffle's `{}`; use {}", *word, replacement_for(*word));
    } else {
      Words names;
      for (const Command* known : table.children(*command)) names.emplace_back(last_word(*known));
      return fail("unknown command {}{}\nRun `{} {}` for the list.", quote(*word), suggestion(*word, names),
                  full_name(*command), command->name.empty() ? "help all" : "--help");
    }
  }
  return command;
}

std::string help_for(const Command& command) {
  return command.name.empty() ? first_screen() : help_text(command);
}

Result<Exit> run(Words words) {
  if (words == Words{"--version"} || words == Words{"version"}) {
    print(fmt::format("berth {}\n", program_version()));
    return Exit::done;
  }
  if (!words.empty() && words.front() == "help") words.front() = "--help";
  if (words == Words{"--help", "all"} || words == Words{"-h", "all"}) {
    print(help_text(command_table().root()));
    return Exit::done;
  }
  const Command& command = *BERTH_TRY(take_command(words));

  const auto is_help = [](const std::string& word) { return word == "--help" || word == "-h"; };
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), is_help) ||
      (command.name.empty() && words.empty())) {
    print(help_for(command));
    return Exit::done;
  }
  if (command.run == nullptr) return fail("a command is missing\n\n{}", trim(help_for(command)));

  const Result<Arguments> arguments = parse_arguments(command, std::move(words));
  if (!arguments) {
    return fail("{}\nUsage: {}\nRun `{} --help` for more.", arguments.error().message, usage_line(command),
                full_name(command));
  }
  if (arguments->declares("--no-color") && arguments->flag("--no-color")) disable_color();
  return command.run(*arguments);
}

}  // namespace
}  // namespace berth::cli

int main(int argc, char** argv) {
  using namespace berth::cli;
  // A write to a closed pipe, or past the limit on a file's size, then fails with EPIPE or EFBIG. Unlike
  // SIG_IGN, a handler is not handed down to the programs that we start.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, [](int) {}));
  berth::os::find_time_zones();
  const berth::Result<Exit> status = run({argv + 1, argv + argc});
  return static_cast<int>(status ? *status : stop(Exit::failed, status.error().message));
}
