#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "fleet/import/slurm/settings.h"
#include "fleet/import/table.h"

namespace berth::fleet {

// What Slurm says of a node, by slurm_key().
using SlurmFields = std::map<std::string, std::string>;

// One name for a field that slurm.conf, scontrol and sinfo each call something else: slurm.conf's, in lower
// case.
std::string slurm_key(std::string_view name);

// Empty if there is none.
std::string_view field_of(const SlurmFields& fields, const std::string& key);

// Nodes that are described together.
struct SlurmGroup {
  Origin origin;
  std::vector<std::string> names;
  SlurmFields fields;
};

// Gathers nodes from any of Slurm's formats, and makes a table of them.
class SlurmNodeList {
 public:
  SlurmNodeList(const Mappings& mappings, Findings& findings) : mappings_(&mappings), findings_(&findings) {}

  // Whether a field is of use. The answer is remembered, to tell the user.
  bool reads(std::string_view name);

  // The same for a field that the caller itself makes use of.
  void count_as_read(std::string_view name) { read_.emplace(slurm_key(name), name); }

  // The names in a list, within a limit for all lists together.
  Result<std::vector<std::string>> expand(std::string_view list);

  void add(SlurmGroup group) { groups_.push_back(std::move(group)); }

  // Gives nodes another state and reason than they were added with, or will be.
  void set_state(SlurmGroup group);

  // `source` is what the notes call the format.
  Table table(std::string_view source);

 private:
  void add_row(Table& table, const SlurmGroup& group);
  bool is_present(const SlurmGroup& group, const std::string& name);
  std::vector<std::string> addresses(const SlurmGroup& group, std::string_view nodes);
  void explain(std::string_view source);

  const Mappings* mappings_;
  Findings* findings_;
  std::vector<SlurmGroup> groups_;
  std::unordered_map<std::string, std::shared_ptr<const SlurmFields>> states_;  // by node
  std::map<std::string, std::string> read_, ignored_;                           // the file's spelling, by key
  std::set<std::string> other_resources_;
  std::size_t expanded_ = 0;
  bool has_addresses_ = false;
};

}  // namespace berth::fleet
