#include "cli/framework/help.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/core/text.h"
#include "cli/framework/command_table.h"
#include "cli/output/table.h"

namespace berth::cli {
namespace {

constexpr std::size_t kWidth = 80;
constexpr std::size_t kLongestLabel = 22;
constexpr std::size_t kUsageIndent = std::string_view("Usage: ").size();
constexpr std::array kHeadings{"Find capacity", "Buy capacity", "Use capacity", "Offer your own GPUs",
                               "Other"};

struct Everyday {
  std::string_view goal;
  std::string_view command;
  std::string_view what;  // shorter than its summary, since the goal says where it works
};

// The first screen, in the order of the manual's start pages. With a dozen commands it fills 24 lines, so a
// further one must take another's place.
constexpr auto kEveryday = std::to_array<Everyday>({
    {"Try it out", "demo", "Start a sandbox with a sample fleet, and link to its console"},
    {"Book GPUs at your site", "login", "Sign in to your site's server with your usual account"},
    {"Book GPUs at your site", "book", "Book GPUs for some hours or days"},
    {"Book GPUs at your site", "ls", "List your bookings and machines"},
    {"Book GPUs at your site", "ssh", "Open a shell on the GPUs that you booked"},
    {"Book GPUs at your site", "cancel", "Cancel a booking, or give back the rest of it"},
    {"Buy GPUs on AWS", "capacity-blocks", "List the Capacity Blocks on sale, with dates and prices"},
    {"Buy GPUs on AWS", "plan", "Compare the ways to get the GPUs that you need"},
    {"Buy GPUs on AWS", "acquire", "Buy the best of them, or keep looking until one fits"},
    {"Buy GPUs on AWS", "launch", "Start instances in what you bought"},
    {"Offer your own GPUs", "fleet", "Make a fleet file from your list of nodes, or check one"},
    {"Offer your own GPUs", "serve", "Run the server on which people book that fleet"},
});

using Entries = std::vector<std::pair<std::string, std::string>>;

// Wraps text that starts in column `indent`.
std::string wrap(std::string_view text, std::size_t indent) {
  std::vector<std::string> lines;
  for (const std::string_view paragraph : split(text, '\n')) {
    for (std::string& line : wrap_words(paragraph, kWidth - indent)) {
      // A list of choices has no spaces, and may break after a bar.
      while (line.size() > kWidth - indent && line.find('|') < kWidth - indent) {
        const std::size_t end = line.rfind('|', kWidth - indent - 1) + 1;
        lines.push_back(line.substr(0, end));
        line.erase(0, end);
      }
      lines.push_back(std::move(line));
    }
  }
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

// Continued with backslashes, before an option or a pipe, so that it can still be pasted.
std::string wrap_example(std::string_view command) {
  std::vector<std::string> pieces(1);
  char quote_mark = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    if (letter == quote_mark) {
      quote_mark = 0;
    } else if (quote_mark == 0 && (letter == '"' || letter == '\'')) {
      quote_mark = letter;
    }
    const std::string_view rest = command.substr(at);
    if (quote_mark == 0 && (rest.starts_with(" -") || rest.starts_with(" |"))) pieces.emplace_back();
    pieces.back() += letter;
  }
  std::vector<std::string> lines{"  " + pieces.front()};
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const std::size_t for_backslash = i + 1 < pieces.size() ? 2 : 0;
    if (lines.back().size() + pieces[i].size() + for_backslash > kWidth) lines.emplace_back(3, ' ');
    lines.back() += pieces[i];
  }
  return join(lines, " \\\n") + "\n";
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
  std::string out =
      fmt::format("{}\nUsage: {}", wrap(command.summary, 0), wrap(usage_line(command), kUsageIndent));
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
    out += fmt::format("\n  # {}\n{}", join(wrap_words(example.what, kWidth - 4), "\n  # "),
                       wrap_example(example.command));
  }
  return out;
}

std::string first_screen() {
  const Command& root = command_table().root();
  std::string out = fmt::format("{}\nUsage: {}\n", root.summary, usage_line(root));
  std::size_t width = 0;
  for (const Everyday& entry : kEveryday) width = std::max(width, entry.command.size());
  std::string_view goal;
  for (const Everyday& entry : kEveryday) {
    if (std::exchange(goal, entry.goal) != entry.goal) out += fmt::format("\n{}:\n", goal);
    out += fmt::format("  {:{}}  {}\n", entry.command, width, entry.what);
  }
  return out + "\n`berth help all` lists every command, and `berth help COMMAND` explains one.\n";
}

}  // namespace berth::cli
