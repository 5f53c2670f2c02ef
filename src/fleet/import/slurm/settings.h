#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/fault.h"

// The syntax that slurm.conf and topology.conf share.
namespace berth::fleet {

// The files that Slurm's files name are read through this.
using FileReader = std::function<Result<std::string>(const std::string& path)>;

// A line of the inventory, or of another file.
struct Origin {
  int line = 0;
  std::string file;  // empty for the inventory itself

  Fault fault(const std::string& message) const;
};

struct Setting {
  std::string key;
  std::string value;
};

// A line, with those that continue it and without comments.
struct Statement {
  Origin origin;
  std::string kind;  // the first key, in lower case; empty if the line is not KEY=VALUE at all
  std::vector<Setting> settings;
  std::string rest;  // from the first word that is not KEY=VALUE

  // The last value of a key, which is given in lower case. Empty if there is none.
  std::string_view value(std::string_view key) const;
};

// The key that `line` starts with, in lower case, or else empty.
std::string first_key(std::string_view line);

// Calls `visit` for each statement of `text`, and for those of included files in their place. `path` says
// where these are looked for, and `file` is the text's own Origin::file.
Parsed<> read_statements(std::string_view text, const std::string& path, const std::string& file,
                         const FileReader& read, const std::function<void(const Statement&)>& visit);

// The text of a file, for a reader that may be empty.
Result<std::string> read_text(const FileReader& read, const std::string& path);

// Where a file that `path` names is.
std::string named_by(const std::string& path, std::string_view name);

}  // namespace berth::fleet
