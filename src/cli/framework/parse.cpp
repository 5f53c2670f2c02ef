#include "cli/framework/parse.h"

#include <algorithm>
#include <map>
#include <utility>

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
  if (option.repeat == Repeat::last_wins && values.size() > 1) values = {values.back()};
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

struct SortedWords {
  std::map<std::string_view, Words> values;  // by the option's name
  Words others;
};

// Takes --name VALUE, --name=VALUE, -o VALUE, -o=VALUE and -oVALUE, and short switches run together: -vy.
Result<SortedWords> sort_words(const Options& options, const Words& words) {
  SortedWords sorted;
  std::string unread;  // of a run of short switches
  for (auto next = words.begin(); next != words.end() || !unread.empty();) {
    const std::string word = unread.empty() ? *next++ : "-" + std::exchange(unread, "");
    const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    const std::string rest = word.substr(name.size());
    const auto option = std::ranges::find_if(
        options, [&](const Option& each) { return std::ranges::count(spellings(each), name) > 0; });
    if (option == options.end()) {
      sorted.others.push_back(word);
    } else if (rest.starts_with('=')) {
      sorted.values[option->name].push_back(rest.substr(1));
    } else if (option->value.empty()) {
      sorted.values[option->name].emplace_back("true");
      unread = rest;
    } else {
      if (rest.empty() && next == words.end()) return fail("{} needs a value", quote(words.back()));
      sorted.values[option->name].push_back(rest.empty() ? *next++ : rest);
    }
  }
  return sorted;
}

}  // namespace

Result<Arguments> parse_arguments(const Command& command, Words words) {
  const auto dashes = std::ranges::find(words, "--");
  Words trailing(dashes == words.end() ? dashes : dashes + 1, words.end());
  words.erase(dashes, words.end());

  auto [values, positionals] = BERTH_TRY(sort_words(command.options, words));
  BERTH_TRY(refuse_unknown_options(command, positionals));
  if (command.trailing.empty()) {
    positionals.insert(positionals.end(), trailing.begin(), trailing.end());
    trailing.clear();
  }
  std::vector<Arguments::Entry> entries;
  BERTH_TRY(read_positionals(command, std::move(positionals), entries));
  for (const Option& option : command.options) {
    entries.push_back(BERTH_TRY(read_option(option, values[option.name])));
  }
  return Arguments(std::move(entries), std::move(trailing));
}

std::string suggestion(std::string_view word, const Words& candidates) {
  const auto match = closest_match(word, candidates);
  return match ? fmt::format("; did you mean {}?", *match) : "";
}

}  // namespace berth::cli
