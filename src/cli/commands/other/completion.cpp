#include <algorithm>

#include "base/core/text.h"
#include "cli/framework/command.h"
#include "cli/framework/command_table.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

// Both shells run the same lookup, which sets `offer`. Where it offers nothing they complete file names.
constexpr std::string_view kLookUp = R"(_berth_offer() {{
  local current=$1 previous=$2 found=berth word
  shift 2
  for word in "$@"; do
    case "$found $word" in
      {groups}) found="$found $word" ;;
    esac
  done
  offer=
  case "$found $previous" in
{values}  esac
  case "$current" in
    -*) found="$found -" ;;
  esac
  case "$found" in
{words}  esac
}}
)";

constexpr std::string_view kBash = R"(# Load with: source <(berth completion bash)
{}
_berth() {{
  local offer current=${{COMP_WORDS[COMP_CWORD]}}
  _berth_offer "$current" "${{COMP_WORDS[COMP_CWORD-1]}}" "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"
  COMPREPLY=($(compgen -W "$offer" -- "$current"))
}}
complete -o default -F _berth berth
)";

constexpr std::string_view kZsh = R"(#compdef berth
# Load with: source <(berth completion zsh)
{}
_berth() {{
  local offer
  _berth_offer "${{words[CURRENT]}}" "${{words[CURRENT-1]}}" "${{(@)words[2,CURRENT-1]}}"
  if [[ -n $offer ]]; then compadd -- ${{=offer}}; else _files; fi
}}
if [[ ${{funcstack[1]}} == _berth ]]; then _berth "$@"; else compdef _berth berth; fi
)";

std::string spaced(std::string_view choices) {
  std::string words(choices);
  std::ranges::replace(words, '|', ' ');
  return words;
}

std::string look_up_function() {
  std::vector<std::string> groups;
  std::string values;
  std::string words;
  for (const Command& command : command_table().all()) {
    if (command.hidden) continue;
    const std::string name = full_name(command);
    if (!command.name.empty()) groups.push_back(fmt::format("'{}'", name));

    std::vector<std::string> next;
    for (const Command* child : command_table().children(command)) next.emplace_back(last_word(*child));
    for (const Positional& positional : command.positionals) {
      if (!positional.choices.empty()) next.push_back(spaced(positional.choices));
    }
    std::vector<std::string> options{"--help"};
    for (const Option& option : command.options) {
      if (option.hidden) continue;
      options.emplace_back(option.name);
      if (option.value.empty()) continue;
      for (const std::string& spelling : spellings(option)) {
        values += fmt::format("    '{} {}') offer='{}'; return ;;\n", name, spelling, spaced(option.choices));
      }
    }
    words += fmt::format("    '{0}') offer='{1}' ;;\n    '{0} -') offer='{2}' ;;\n", name, join(next, " "),
                         join(options, " "));
  }
  return fmt::format(kLookUp, fmt::arg("groups", join(groups, "|")), fmt::arg("values", values),
                     fmt::arg("words", words));
}

Result<Exit> print_completion(const Arguments& arguments) {
  const std::string look_up = look_up_function();
  print(arguments.text("SHELL") == "bash" ? fmt::format(kBash, look_up) : fmt::format(kZsh, look_up));
  return Exit::done;
}

}  // namespace

Commands completion_commands() {
  return {{
      .name = "completion",
      .summary = "Print a script that completes commands and options in your shell",
      .positionals = {{.name = "SHELL", .help = "Your shell", .choices = "bash|zsh"}},
      .examples = {{"Complete in this shell", "source <(berth completion bash)"}},
      .run = print_completion,
  }};
}

}  // namespace berth::cli
