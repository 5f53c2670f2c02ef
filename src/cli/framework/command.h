#pragma once

// To add commands, write src/cli/commands/SECTION/NAME.cpp with a function `Commands NAME_commands()` in
// berth::cli; the build finds it. Parsing, --help and completion all follow from what it returns.
// commands/use/share.cpp is a small example. Code that several commands share is in src/cli/shared.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/money.h"
#include "base/core/result.h"
#include "base/core/time.h"

namespace berth::cli {

enum class Exit : std::uint8_t { done = 0, failed = 1, incomplete = 3, not_obtained = 4 };

enum class Repeat : std::uint8_t {
  last_wins,
  each,  // --tag a=1 --tag b=2
  list,  // the same, and each value is also split at commas; duplicates are dropped
};

// The texts in a command's description are views: give them literals.
struct Option {
  std::string_view name;   // "--output"
  std::string_view value;  // "FORMAT". Empty for a switch, which also takes =true and =false.
  std::string_view help;
  std::string_view fallback;  // the value when the option is not given
  std::string_view choices;   // "table|json"; empty allows anything
  std::string_view alias;     // "-o", or other spellings with commas between
  Repeat repeat = Repeat::last_wins;
  bool required = false;
  bool hidden = false;
};
using Options = std::vector<Option>;

// Joins two lists. An option on the right replaces one of the same name on the left.
Options operator+(Options left, const Options& right);
Options without(std::string_view name, Options options);

struct Positional {
  std::string_view name;  // "FILE"
  std::string_view help;
  std::string_view choices;
  bool optional = false;
  bool many = false;  // only the last may be
};

struct Example {
  std::string_view what;
  std::string_view command;  // whole, from "berth" on
};

// What the user typed, already checked against the command's description. Options go by their name
// ("--count") and positionals by theirs ("FILE"); asking for one that was never declared stops the process.
class Arguments {
 public:
  struct Entry {
    std::string name;
    std::vector<std::string> values;
    bool given = false;
  };

  Arguments(std::vector<Entry> entries, std::vector<std::string> trailing);

  bool declares(std::string_view name) const;
  bool has(std::string_view name) const;  // typed by the user; a fallback does not count
  bool flag(std::string_view name) const;
  std::string text(std::string_view name) const;  // empty if there is no value and no fallback
  const std::vector<std::string>& list(std::string_view name) const;

  // Each error names the option. With no value and no fallback these fail: ask has() first.
  // Times depend on the fleet's zone, so shared/times.h reads them.
  Result<int> integer(std::string_view name, int min = 0, int max = 1'000'000'000) const;
  Result<double> number(std::string_view name) const;  // not negative
  Result<Money> money(std::string_view name) const;
  Result<Duration> duration(std::string_view name) const;

  // The words after `--`, for a command that declares `trailing`.
  const std::vector<std::string>& trailing() const { return trailing_; }

 private:
  const Entry& entry(std::string_view name) const;

  std::vector<Entry> entries_;
  std::vector<std::string> trailing_;
};

// The headings of `berth --help`, each a folder of src/cli/commands.
enum class Section : std::uint8_t { find, buy, use, operate, other };

struct Command {
  std::string_view name;         // "admin account create"; each group above it needs an entry too
  std::string_view summary;      // one line, with no full stop
  std::string_view description;  // optional paragraphs for --help, which wraps them
  std::vector<Positional> positionals;
  Options options;
  std::string_view trailing;  // "COMMAND" to accept `-- COMMAND...`
  std::vector<Example> examples;
  bool hidden = false;

  // An error is printed and exits with Exit::failed. Null for an entry that only describes a group.
  Result<Exit> (*run)(const Arguments&) = nullptr;
  Section section = Section::other;  // The table sets it, from the folder.
};
using Commands = std::vector<Command>;

}  // namespace berth::cli
