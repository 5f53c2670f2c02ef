#include "cli/framework/parse.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/core/text.h"
#include "cli/framework/command_table.h"

namespace berth::cli {
namespace {

using Words = std::vector<std::string>;

Result<> check_choice(std::string_view name, std::string_view choices, const std::string& value) {
  if (choices.empty()) return {};
  const auto parts = split(choices, '|');
  const Words allowed(parts.begin(), parts.end());
  if (std::ranges::find(allowed, value) != allowed.end()) return {};
  return fail("{} must be one of {}, not {}{}", name, join(allowed, ", "), quote(value),
              suggestion(value, allowed));
}

Result<std::string> read_switch(const Option& option, const std::string& value) {
  const std::string word = to_lower(value);
  if (word == "true" || word == "t" || word == "1") return "true";
  if (word == "false" || word == "f" || word == "0") return "false";
  return fail("{} takes =true or =false, not {}", option.name, quote(value));
}

Words split_lists(const Words& lists) {
  Words items;
  for (const std::string& list : lists) {
    for (const std::string_view part : split(list, ',')) {
      const std::string item(trim(part));
      if (!item.empty() && std::ranges::find(items, item) == items.end()) items.push_back(item);
    }
  }
  return items;
}

Result<Arguments::Entry> read_option(const Option& option, Words values) {
  const bool given = !values.empty();
  if (!given && !option.fallback.empty()) values.emplace_back(option.fallback);
  if (option.repeat == Repeat::list) values = split_lists(values);
  if (option.required && values.empty()) return fail("{} {} is required", option.name, option.value);
  for (std::string& value : values) {
    if (option.value.empty()) value = BERTH_TRY(read_switch(option, value));
    BERTH_TRY(check_choice(option.name, option.choices, value));
  }
  return Arguments::Entry{std::string(option.name), std::move(values), given};
}

Result<> read_positionals(const Command& command, Words words, std::vector<Arguments::Entry>& entries) {
  for (const Positional& positional : command.positionals) {
    if (words.empty() && !positional.optional) return fail("{} is required", positional.name);
    const auto end = positional.many || words.empty() ? words.end() : words.begin() + 1;
    const Words values(words.begin(), end);
    words.erase(words.begin(), end);
    for (const std::string& value : values)
      BERTH_TRY(check_choice(positional.name, positional.choices, value));
    entries.push_back({std::string(positional.name), values, !values.empty()});
  }
  if (!words.empty()) return fail("unexpected argument {}", quote(words.front()));
  return {};
}

Result<> refuse_unknown_options(const Command& command, const Words& leftovers) {
  for (const std::string& word : leftovers) {
    if (word.size() < 2 || word[0] != '-' || (word[1] >= '0' && word[1] <= '9')) continue;
    Words names;
    for (const Option& option : command.options) {
      if (!option.hidden) names.emplace_back(option.name);
    }
    const std::string name = word.substr(0, word.find('='));
    return fail("unknown option {}{}", quote(name), suggestion(name, names));
  }
  return {};
}

// CLI11 wants its words last first, reads `-o=json` as "=json", and lets `--name=` swallow the next word.
Words for_cli11(const Words& words) {
  Words result;
  for (const std::string& word : words) {
    const auto equals = word.find('=');
    const bool apart = equals != std::string::npos && word[0] == '-' &&
                       (word[1] == '-' ? equals + 1 == word.size() : equals == 2);
    result.push_back(apart ? word.substr(0, equals) : word);
    if (apart) result.push_back(word.substr(equals + 1));
  }
  std::ranges::reverse(result);
  return result;
}

}  // namespace

Result<Arguments> parse_arguments(const Command& command, Words words) {
  const auto dashes = std::ranges::find(words, "--");
  Words trailing(dashes == words.end() ? dashes : dashes + 1, words.end());
  words.erase(dashes, words.end());

  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  for (const Option& option : command.options) {
    const std::string names = join(spellings(option), ",");
    (option.value.empty() ? app.add_flag(names) : app.add_option(names))->take_all();
  }
  try {
    app.parse(for_cli11(words));
  } catch (const CLI::ArgumentMismatch&) {
    return fail("{} needs a value", quote(words.back()));
  } catch (const CLI::ParseError& error) {
    return fail("{}", error.what());
  }

  Words positionals = app.remaining();
  BERTH_TRY(refuse_unknown_options(command, positionals));
  if (command.trailing.empty()) {
    positionals.insert(positionals.end(), trailing.begin(), trailing.end());
    trailing.clear();
  }
  std::vector<Arguments::Entry> entries;
  BERTH_TRY(read_positionals(command, std::move(positionals), entries));
  for (const Option& option : command.options) {
    entries.push_back(BERTH_TRY(read_option(option, app.get_option(std::string(option.name))->results())));
  }
  return Arguments(std::move(entries), std::move(trailing));
}

std::string suggestion(std::string_view word, const Words& candidates) {
  const auto match = closest_match(word, candidates);
  return match ? fmt::format("; did you mean {}?", *match) : "";
}

}  // namespace berth::cli
