#include "cli/framework/help.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "cli/framework/command_table.h"
#include "cli/output/output.h"

namespace berth::cli {
namespace {

constexpr std::size_t kWidth = 100;
constexpr std::size_t kLongestLabel = 30;
constexpr std::array kHeadings{"Find capacity", "Buy capacity", "Use capacity", "Offer your own GPUs",
                               "Other"};

using Entries = std::vector<std::pair<std::string, std::string>>;

// Wraps text that starts in column `indent`.
std::string wrap(std::string_view text, std::size_t indent) {
  std::vector<std::string> lines;
  for (const std::string_view paragraph : split(text, '\n')) lines.push_back(fold(paragraph, indent, kWidth));
  return join(lines, "\n" + std::string(indent, ' ')) + "\n";
}

std::string section(std::string_view heading, const Entries& entries) {
  if (entries.empty()) return "";
  std::size_t width = 0;
  for (const auto& [label, help] : entries) width = std::max(width, std::min(label.size(), kLongestLabel));
  std::string out = fmt::format("\n{}:\n", heading);
  for (const auto& [label, help] : entries) {
    if (label.size() > width) out += fmt::format("  {}\n", label);
    out += fmt::format("  {:{}}  {}", label.size() > width ? "" : label, width, wrap(help, width + 4));
  }
  return out;
}

std::string command_sections(const Command& parent) {
  const bool is_root = parent.name.empty();
  std::array<Entries, kHeadings.size()> sections;
  for (const Command* child : command_table().children(parent)) {
    sections.at(is_root ? static_cast<std::size_t>(child->section) : 0)
        .emplace_back(last_word(*child), child->summary);
  }
  std::string out;
  for (std::size_t i = 0; i < sections.size(); ++i) {
    out += section(is_root ? kHeadings.at(i) : "Commands", sections.at(i));
  }
  return out;
}

}  // namespace

std::string usage_line(const Command& command) {
  std::string line = full_name(command);
  if (command.run == nullptr) return line + " COMMAND [options]";
  for (const Positional& positional : command.positionals) {
    const std::string name = std::string(positional.name) + (positional.many ? "..." : "");
    line += positional.optional ? " [" + name + "]" : " " + name;
  }
  for (const Option& option : command.options) {
    if (option.required) line += fmt::format(" {} {}", option.name, option.value);
  }
  if (!command.options.empty()) line += " [options]";
  if (!command.trailing.empty()) line += fmt::format(" -- {}...", command.trailing);
  return line;
}

std::string option_label(const Option& option) {
  std::vector<std::string> names = spellings(option);
  std::ranges::stable_partition(names, [](const std::string& name) { return name.size() == 2; });
  return join(names, ", ") + (option.value.empty() ? "" : " ") + std::string(option.value);
}

std::string option_help(const Option& option) {
  std::vector<std::string> notes;
  if (!option.choices.empty()) notes.emplace_back(option.choices);
  if (option.repeat == Repeat::list) notes.emplace_back("comma-separated");
  if (option.repeat == Repeat::each) notes.emplace_back("repeatable");
  if (!option.fallback.empty()) notes.push_back(fmt::format("default {}", option.fallback));
  return std::string(option.help) + (notes.empty() ? "" : " (" + join(notes, "; ") + ")");
}

std::string help_text(const Command& command) {
  std::string out = fmt::format("{}\nUsage: {}\n", wrap(command.summary, 0), usage_line(command));
  if (!command.description.empty()) out += "\n" + wrap(command.description, 0);

  Entries positionals;
  for (const Positional& positional : command.positionals) {
    positionals.emplace_back(positional.name,
                             option_help({.help = positional.help, .choices = positional.choices}));
  }
  Entries options;
  for (const Option& option : command.options) {
    if (!option.hidden) options.emplace_back(option_label(option), option_help(option));
  }
  options.emplace_back("-h, --help", "Show this help");
  if (command.name.empty()) options.emplace_back("--version", "Show the version");
  out += command_sections(command) + section("Arguments", positionals) + section("Options", options);

  if (!command.examples.empty()) out += "\nExamples:";
  for (const Example& example : command.examples) {
    out += fmt::format("\n  # {}\n  {}\n", example.what, example.command);
  }
  return out;
}

}  // namespace berth::cli
