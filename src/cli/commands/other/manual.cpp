#include <algorithm>
#include <map>

#include "cli/framework/command.h"
#include "cli/framework/command_table.h"
#include "cli/framework/help.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

constexpr std::string_view kCommon =
    "Commands find their endpoint and keys as the aws CLI does. Data goes to standard output; progress and\n"
    "warnings go to standard error. The exit status is 0 when done, 1 after a failure or misuse, 3 for an\n"
    "incomplete answer under --strict, and 4 when capacity was not obtained.\n";

// Those that can be run, in the order of their names.
void collect(const Command& parent, std::vector<const Command*>& found) {
  for (const Command* child : command_table().children(parent)) {
    if (child->run != nullptr) found.push_back(child);
    collect(*child, found);
  }
}

std::string markdown(const std::vector<const Command*>& commands) {
  std::string out = fmt::format(
      "<!-- Made by: build/berth manual markdown > docs/cli.md -->\n\n# Command reference\n\n{}\n"
      "| Command | Job |\n|---|---|\n",
      kCommon);
  for (const Command* command : commands) {
    std::string anchor = full_name(*command);
    std::ranges::replace(anchor, ' ', '-');
    out += fmt::format("| [{}](#{}) | {} |\n", command->name, anchor, command->summary);
  }
  for (const Command* command : commands) {
    out += fmt::format("\n## {}\n\n```text\n{}```\n", full_name(*command), help_text(*command));
  }
  return out;
}

// Text that roff prints as it is, wherever in a line it stands.
std::string roff(std::string_view text) {
  // A long list of choices may break after a bar.
  static const std::map<char, std::string> escapes{{'\\', "\\e"},       {'-', "\\-"},   {'\'', "\\(aq"},
                                                   {'`', "\\(ga"},      {'"', "\\(dq"}, {'|', "|\\:"},
                                                   {'\n', "\n.br\n\\&"}};
  std::string out = "\\&";
  for (const char letter : text)
    out += escapes.contains(letter) ? escapes.at(letter) : std::string(1, letter);
  return out;
}

std::string man_entry(const Command& command) {
  std::string out = fmt::format(".SS \"{}\"\n{}.\n.PP\n.B \"{}\"\n", roff(full_name(command)),
                                roff(command.summary), roff(usage_line(command)));
  if (!command.description.empty()) out += fmt::format(".PP\n{}\n", roff(command.description));
  for (const Positional& positional : command.positionals) {
    out += fmt::format(".TP\n.I \"{}\"\n{}\n", roff(positional.name),
                       roff(option_help({.help = positional.help, .choices = positional.choices})));
  }
  for (const Option& option : command.options) {
    if (option.hidden) continue;
    out += fmt::format(".TP\n.B \"{}\"\n{}\n", roff(option_label(option)), roff(option_help(option)));
  }
  for (const Example& example : command.examples) {
    out += fmt::format(".TP\n{}:\n.B \"{}\"\n", roff(example.what), roff(example.command));
  }
  return out;
}

std::string man_page(const std::vector<const Command*>& commands) {
  std::string out = fmt::format(
      ".TH BERTH 1 \"\" \"berth {}\" \"User Commands\"\n.ad l\n.nh\n"
      ".SH NAME\nberth \\- find, buy and offer reserved GPUs\n"
      ".SH SYNOPSIS\n.B berth\n.I COMMAND\n[options]\n.SH DESCRIPTION\n{}.SH COMMANDS\n",
      program_version(), kCommon);
  for (const Command* command : commands) out += man_entry(*command);
  return out + ".SH \"SEE ALSO\"\nThe manual in /usr/share/doc/berth, or /opt/berth.\n";
}

Result<Exit> print_manual(const Arguments& arguments) {
  std::vector<const Command*> commands;
  collect(command_table().root(), commands);
  print(arguments.text("FORMAT") == "man" ? man_page(commands) : markdown(commands));
  return Exit::done;
}

}  // namespace

Commands manual_commands() {
  return {{
      .name = "manual",
      .summary = "Print the reference for every command",
      .positionals = {{.name = "FORMAT", .help = "A man page, or docs/cli.md", .choices = "man|markdown"}},
      .hidden = true,
      .run = print_manual,
  }};
}

}  // namespace berth::cli
