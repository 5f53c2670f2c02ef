#include <algorithm>
#include <map>
#include <set>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/slurm/formats.h"
#include "fleet/import/slurm/node_list.h"
#include "fleet/import/words.h"

namespace berth::fleet {
namespace {

constexpr std::string_view kProcessorKeys = "boards sockets socketsperboard corespersocket threadspercore";
constexpr std::size_t kLongestDefault = 1024;  // since every later line gets a copy

class ConfReader {
 public:
  ConfReader(const Mappings& mappings, Findings& findings)
      : nodes_(mappings, findings), findings_(&findings) {}

  void read(const Statement& statement) {
    if (!statement.origin.file.empty()) included_.insert(statement.origin.file);
    const auto done = read_by_kind(statement);
    if (!done) findings_->refuse(statement.origin.fault(done.error().message));
  }

  bool uses_topology() const { return uses_topology_; }

  Parsed<Table> table() {
    if (is_gres_conf_) {
      return fault(0,
                   "this is a gres.conf, which does not describe whole nodes; import slurm.conf, or the "
                   "output of 'scontrol show nodes'");
    }
    if (!has_nodes_ && !findings_->refused()) {
      return fault(0,
                   "it has no NodeName lines; import the output of 'scontrol show nodes', and give a "
                   "topology.conf with --topology");
    }
    for (const std::string& file : included_) findings_->note(fmt::format("Included {}.", quote(file)));
    return nodes_.table("the nodes in slurm.conf");
  }

 private:
  Result<> read_by_kind(const Statement& statement) {
    const std::string& kind = statement.kind;
    if (is_listed(kind, "nodename name autodetect") &&
        !(statement.value("name").empty() && statement.value("autodetect").empty())) {
      is_gres_conf_ = true;
    } else if (kind == "nodename") {
      return read_nodes(statement);
    } else if (kind == "downnodes") {
      SlurmGroup group{.fields = {{"state", "DOWN"}}};
      BERTH_TRY(read_fields(statement, group.fields));
      group.names = BERTH_TRY(nodes_.expand(statement.value(kind)));
      nodes_.set_state(std::move(group));
    } else if (kind == "topologyplugin") {
      uses_topology_ = has_word(statement.value(kind), "tree block");
    } else if (statement.settings.empty()) {
      findings_->warn(ignored(statement));
    } else if (!statement.value("gres").empty() || is_listed(kind, kProcessorKeys) ||
               is_listed(slurm_key(kind), "cpus realmemory nodeaddr nodehostname state features")) {
      return fail("{} belongs on a NodeName line; join it to the line above, or end that with a backslash",
                  quote(statement.value("gres").empty() ? statement.settings.front().key : "Gres"));
    }
    return {};
  }

  static std::string ignored(const Statement& statement) {
    const Fault where =
        statement.origin.fault(fmt::format("{} is no setting, so it was ignored", quote(statement.rest)));
    return where.line == 0 ? where.message : fmt::format("line {}: {}", where.line, where.message);
  }

  Result<> read_fields(const Statement& statement, SlurmFields& fields) {
    if (!statement.rest.empty()) return fail("{} is not KEY=VALUE; mend it", quote(statement.rest));
    nodes_.count_as_read(statement.settings.front().key);
    std::set<std::string> seen{statement.kind};
    for (auto setting = statement.settings.begin() + 1; setting != statement.settings.end(); ++setting) {
      const std::string key = slurm_key(setting->key);
      if (is_listed(key, kProcessorKeys)) nodes_.count_as_read(setting->key);
      if (!nodes_.reads(setting->key)) continue;
      if (key == statement.kind)
        return fail("{} comes twice; give each a line of its own", quote(setting->key));
      if (!seen.insert(key).second) {
        findings_->warn(fmt::format("{} has {} twice, and the last was read, as by Slurm",
                                    quote(statement.value(statement.kind)), quote(setting->key)));
      }
      fields[key] = setting->value;
    }
    return {};
  }

  Result<> read_nodes(const Statement& statement) {
    const std::string_view list = statement.value("nodename");
    SlurmFields fields = defaults_;
    BERTH_TRY(read_fields(statement, fields));
    if (to_lower(list) == "default") {
      if (std::ranges::any_of(fields,
                              [](const auto& field) { return field.second.size() > kLongestDefault; })) {
        return fail("a default may have at most {} characters", kLongestDefault);
      }
      defaults_ = std::move(fields);
      return {};
    }
    has_nodes_ = true;
    auto names = BERTH_TRY(nodes_.expand(list));
    SlurmGroup group{statement.origin, std::move(names), std::move(fields)};
    BERTH_TRY(count_cpus(group, list));
    nodes_.add(std::move(group));
    return {};
  }

  // As Slurm does: CPUs may count sockets, cores or threads, and is the number of threads if it counts none.
  Result<> count_cpus(SlurmGroup& group, std::string_view list) {
    std::map<std::string, std::int64_t> given;
    for (const auto& [key, value] : group.fields) {
      if (key != "cpus" && !is_listed(key, kProcessorKeys)) continue;
      const auto number = parse_integer(value);
      if (!number || *number < 0 || *number > kMostVcpus) {
        return fail("{}={} is not a number up to {}; mend it", key, quote(value), kMostVcpus);
      }
      if (*number > 0) given[key] = *number;
    }
    if (given.empty()) return {};
    const auto or_one = [&](const std::string& key) { return given.contains(key) ? given.at(key) : 1; };
    const bool has_total = given.contains("sockets") && !given.contains("socketsperboard");
    const std::int64_t sockets =
        has_total ? given.at("sockets") : or_one("boards") * or_one("socketsperboard");
    const std::int64_t cores = sockets * or_one("corespersocket");
    const std::int64_t threads = cores * or_one("threadspercore");
    if (given.contains("cpus")) {
      const std::int64_t cpus = given.at("cpus");
      const bool has_sockets = given.contains("sockets") || given.contains("socketsperboard");
      if (!has_sockets || cpus == sockets || cpus == cores || cpus == threads) return {};
      findings_->warn_of(list, "CPUs that do not match its sockets, so given its threads, as by Slurm",
                         fmt::format("{}, not {}", threads, cpus), group.names.size());
    }
    group.fields["cpus"] = std::to_string(threads);
    return {};
  }

  SlurmNodeList nodes_;
  Findings* findings_;
  SlurmFields defaults_;
  std::set<std::string> included_;
  bool has_nodes_ = false;
  bool is_gres_conf_ = false;
  bool uses_topology_ = false;
};

// Slurm looks beside slurm.conf, where topology.yaml comes first.
Parsed<> read_topology_beside(SlurmFiles& files, Findings& findings) {
  const auto is_there = [&](std::string_view name) {
    return files.read && files.read(named_by(files.inventory, name));
  };
  if (is_there("topology.conf") && !is_there("topology.yaml")) {
    return files.topology.read(named_by(files.inventory, "topology.conf"), files.read, findings);
  }
  findings.warn(
      "TopologyPlugin is set, but no topology.conf is in use beside this file; save the output of "
      "'scontrol show topology' and pass it with --topology");
  return {};
}

}  // namespace

bool is_slurm_conf(std::string_view text) {
  while (!text.empty()) {
    const std::string key = first_key(take_line(text));
    if (!key.empty() &&
        is_listed(key, "nodename clustername slurmctldhost partitionname switchname blockname autodetect"))
      return true;
  }
  return false;
}

Parsed<Table> read_slurm_conf(std::string_view text, const Mappings& mappings, SlurmFiles& files,
                              Findings& findings) {
  const bool takes_topology = files.topology.empty() && !mappings.contains(Property::island);
  ConfReader reader(mappings, findings);
  BERTH_TRY(read_statements(text, files.inventory, "", files.read, [&](const Statement& statement) {
    reader.read(statement);
    if (takes_topology) files.topology.add(statement, findings);
  }));
  if (takes_topology && files.topology.empty() && reader.uses_topology())
    BERTH_TRY(read_topology_beside(files, findings));
  return reader.table();
}

}  // namespace berth::fleet
