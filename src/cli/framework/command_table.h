#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/framework/command.h"

namespace berth::cli {

// Every command and group, as a tree whose root has the empty name.
class CommandTable {
 public:
  explicit CommandTable(const std::vector<std::pair<Section, Commands>>& families);

  // The root first, and every group before what it holds.
  const Commands& all() const { return commands_; }
  const Command& root() const { return commands_.front(); }

  // Null if `parent` has no such command directly below it.
  const Command* child(const Command& parent, std::string_view word) const;

  // Those that are not hidden, by name.
  std::vector<const Command*> children(const Command& parent) const;

 private:
  Commands commands_;
};

const CommandTable& command_table();
std::string_view program_version();

// "create", of "admin account create".
std::string_view last_word(const Command& command);

// "berth admin account create".
std::string full_name(const Command& command);

// An option's name and its aliases.
std::vector<std::string> spellings(const Option& option);

}  // namespace berth::cli
