#include <algorithm>

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "cli/framework/command_table.h"

namespace berth::cli {
namespace {

std::string_view parent_name(std::string_view name) {
  const auto space = name.rfind(' ');
  return space == std::string_view::npos ? "" : name.substr(0, space);
}

}  // namespace

CommandTable::CommandTable(const std::vector<std::pair<Section, Commands>>& families) {
  commands_.push_back({
      .summary = "GPU capacity that people can count on",
      .description = "Finds, buys and watches reserved GPUs on AWS or on a Berth server, and offers your own "
                     "GPUs with the same guarantees.",
      .examples = {{"The GPUs that you have reserved, in every region", "berth capacity --gpu-only"},
                   {"Blocks of 16 H100 nodes for a week",
                    "berth capacity-blocks --instance-type p5.48xlarge --count 16 --days 7"},
                   {"Offer your own fleet", "berth serve --fleet fleet.yaml --data ./data"}},
  });
  for (const auto& [section, family] : families) {
    for (const Command& command : family) commands_.emplace_back(command).section = section;
  }
  std::ranges::sort(commands_, {}, &Command::name);
  for (const Command& command : commands_) {
    invariant(std::ranges::count(commands_, command.name, &Command::name) == 1, "two commands have one name");
    invariant(std::ranges::count(commands_, parent_name(command.name), &Command::name) == 1,
              "a command's group has no entry");
  }
}

const Command* CommandTable::child(const Command& parent, std::string_view word) const {
  for (const Command& command : commands_) {
    if (!word.empty() && parent_name(command.name) == parent.name && last_word(command) == word) {
      return &command;
    }
  }
  return nullptr;
}

std::vector<const Command*> CommandTable::children(const Command& parent) const {
  std::vector<const Command*> found;
  for (const Command& command : commands_) {
    if (!command.name.empty() && !command.hidden && parent_name(command.name) == parent.name) {
      found.push_back(&command);
    }
  }
  return found;
}

std::string_view last_word(const Command& command) {
  return command.name.substr(command.name.rfind(' ') + 1);
}

std::string full_name(const Command& command) {
  return command.name.empty() ? "berth" : "berth " + std::string(command.name);
}

std::vector<std::string> spellings(const Option& option) {
  std::vector<std::string> names{std::string(option.name)};
  for (const std::string_view alias : split(option.alias, ',')) {
    if (!alias.empty()) names.emplace_back(alias);
  }
  return names;
}

}  // namespace berth::cli
