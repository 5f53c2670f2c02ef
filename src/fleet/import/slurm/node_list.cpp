#include "fleet/import/slurm/node_list.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/gpus.h"
#include "fleet/import/slurm/gres.h"
#include "fleet/import/words.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

// sinfo lists a node once for each of its partitions.
constexpr std::size_t kMostListedNames = 8 * kMostNodes;
constexpr std::size_t kMostNamedFields = 64;

// The fields that are read as they stand, unless --column names others.
constexpr std::array<std::pair<Property, std::string_view>, 3> kPlainFields{
    {{Property::vcpus, "CPUs"}, {Property::memory, "RealMemory"}, {Property::architecture, "Arch"}}};

std::string names_of(const std::map<std::string, std::string>& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const auto& [key, name] : fields) names.push_back(quote(name));
  return join(names, ", ");
}

}  // namespace

std::string slurm_key(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kOtherNames{{
      {"nodename", "nodelist"},
      {"nodehostname", "hostnames"},
      {"nodeaddr", "node_addr"},
      {"cpus", "procs cputot cpus(a/i/o/t)"},
      {"realmemory", "memory"},
      {"features", "feature availablefeatures avail_features avail_fe"},
      {"partition", "partitions"},
  }};
  std::string key = to_lower(name);
  for (const auto& [own, others] : kOtherNames) {
    if (is_listed(key, others)) return std::string(own);
  }
  return key;
}

std::string_view field_of(const SlurmFields& fields, const std::string& key) {
  const auto found = fields.find(key);
  return found == fields.end() ? std::string_view() : found->second;
}

bool SlurmNodeList::reads(std::string_view name) {
  const std::string key = slurm_key(name);
  if (read_.contains(key)) return true;
  if (ignored_.contains(key)) return false;
  const bool is_read =
      is_listed(key, "nodename nodehostname nodeaddr gres cpus realmemory arch state reason features") ||
      std::ranges::any_of(*mappings_, [&](const auto& it) { return slurm_key(it.second.header) == key; });
  if (is_read || ignored_.size() < kMostNamedFields) (is_read ? read_ : ignored_).emplace(key, name);
  return is_read;
}

Result<std::vector<std::string>> SlurmNodeList::expand(std::string_view list) {
  auto names = BERTH_TRY(expand_hostlist(list, std::min(kMostNodes, kMostListedNames - expanded_)));
  if (names.empty()) return fail("no node is named");
  expanded_ += names.size();
  return names;
}

void SlurmNodeList::set_state(SlurmGroup group) {
  const auto fields = std::make_shared<const SlurmFields>(std::move(group.fields));
  for (std::string& name : group.names) states_[std::move(name)] = fields;
}

// A node that is unwell stays in the fleet, since it will be back.
bool SlurmNodeList::is_present(const SlurmGroup& group, const std::string& name) {
  const auto other = states_.find(name);
  const SlurmFields& fields = other == states_.end() ? group.fields : *other->second;
  const std::string_view state = field_of(fields, "state").substr(0, kLongestNodeName);
  if (has_word(state, "future futr")) {
    findings_->warn_of(name, "the state FUTURE, so left out");
    return false;
  }
  // sinfo marks a node that does not respond with '*', and one that is powered down with '~'.
  const bool is_unwell =
      has_word(replaced(to_lower(state), "_down", ""), "down drain* drng fail* inval* maint* respond*");
  if (is_unwell || state.find('*') != std::string_view::npos) {
    const std::string_view reason = field_of(fields, "reason");
    findings_->warn_of(name, "a state that takes no jobs, yet for sale",
                       is_nothing(reason) ? quote(state) : quote(state) + ", " + quote(reason));
  } else if (has_word(state, "cloud")) {
    findings_->warn_of(name, "the state CLOUD, yet for sale as if it were always there");
  }
  return true;
}

// One for each name. Slurm takes a node's name for its address unless it is given another.
std::vector<std::string> SlurmNodeList::addresses(const SlurmGroup& group, std::string_view nodes) {
  const auto mapping = mappings_->find(Property::address);
  const bool is_mapped = mapping != mappings_->end();
  std::string_view list = field_of(group.fields, is_mapped ? slurm_key(mapping->second.header) : "nodeaddr");
  if (list.empty() && !is_mapped) list = field_of(group.fields, "nodehostname");
  if (list.empty()) return group.names;
  auto found = expand_hostlist(list, group.names.size());
  if (!found || found->size() != group.names.size()) {
    findings_->warn_of(nodes, "not one address for each, so given none", quote(list), group.names.size());
    return {};
  }
  has_addresses_ = has_addresses_ || is_mapped || *found != group.names;
  return *std::move(found);
}

void SlurmNodeList::add_row(Table& table, const SlurmGroup& group) {
  const std::string nodes = join(fold_nodes(group.names), ",");
  const std::string_view text = field_of(group.fields, "gres");
  const auto warn = [&](const std::string& trait) {
    findings_->warn_of(nodes, trait, is_nothing(text) ? "" : quote(text), group.names.size());
  };
  const auto gres = parse_gres(text);
  if (!gres) return findings_->refuse(group.origin.fault(gres.error().message));
  other_resources_.insert(gres->others.begin(), gres->others.end());
  if (gres->gpus.empty()) return warn("no GPUs, so left out");
  if (gres->has_slices) return warn("shared or sliced GPUs, so left out");
  // Slices may have the whole GPU's type, or none, and be told apart by a feature.
  for (const std::string_view feature : split(field_of(group.fields, "features"), ',')) {
    if (const Words words(feature); !mentions_slices(words) || hedges(words) || words.has("mps")) continue;
    return findings_->warn_of(nodes, "a feature that says that its GPUs are sliced, so left out",
                              quote(feature), group.names.size());
  }
  if (gres->gpus.size() > 1) return warn("more than one model of GPU, so left out");
  if (gres->has_shares) warn("mps or shard, whose shares were not counted as GPUs");
  if (gres->lacks_count) warn("no number of GPUs, so given one, as by Slurm");

  const std::vector<std::string> all_addresses = addresses(group, nodes);
  std::vector<std::string> names;
  std::vector<std::string> reached_at;
  for (std::size_t index = 0; index < group.names.size(); ++index) {
    if (!is_present(group, group.names[index])) continue;
    names.push_back(group.names[index]);
    if (!all_addresses.empty()) reached_at.push_back(all_addresses[index]);
  }
  if (names.empty()) return;

  Row& row = table.rows.emplace_back(Row{.line = group.origin.file.empty() ? group.origin.line : 0});
  for (const std::string& heading : table.header.cells)
    row.cells.emplace_back(field_of(group.fields, slurm_key(heading)));
  const auto cell = [&](Property property) -> std::string& {
    return row.cells[table.columns.at(property).index];
  };
  cell(Property::name) = join(fold_nodes(names), ",");
  cell(Property::address) = join(reached_at, ",");
  cell(Property::gpus) = std::to_string(gres->gpus.begin()->second);
  if (!mappings_->contains(Property::model)) cell(Property::model) = gres->gpus.begin()->first;
  // 1 is what Slurm has for a node whose memory it was never told.
  if (cell(Property::memory) == "1") cell(Property::memory).clear();
}

void SlurmNodeList::explain(std::string_view source) {
  std::erase_if(ignored_, [&](const auto& field) { return read_.contains(field.first); });
  findings_->note(fmt::format("Read {} from {}.", names_of(read_), source));
  if (!ignored_.empty()) findings_->note(fmt::format("Ignored {}.", names_of(ignored_)));
  if (other_resources_.empty()) return;
  std::vector<std::string> names;
  for (const std::string& name : other_resources_) names.push_back(quote(name));
  findings_->note(fmt::format("Of the generic resources, only 'gpu' was read, and not {}.", some_of(names)));
}

Table SlurmNodeList::table(std::string_view source) {
  Table table;
  table.add_column(Property::name, "NodeName");
  table.add_column(Property::gpus, "Gres");
  for (const auto& [property, mapping] : *mappings_) {
    if (property == Property::gpus && slurm_key(mapping.header) == "gres") continue;
    if (table.columns.contains(property)) {
      findings_->refuse({0, fmt::format("--column {} cannot be used with {}", field_name(property), source)});
    } else if (mapping.header != kNoColumn && !read_.contains(slurm_key(mapping.header))) {
      findings_->refuse(
          {0, fmt::format("no node has a field {}; choose one of those below", quote(mapping.header))});
    } else {
      table.add_column(property, mapping.header, mapping.unit);
    }
  }
  for (const auto& [property, heading] : kPlainFields) {
    if (!table.columns.contains(property)) table.add_column(property, std::string(heading), 1.0);
  }
  if (!table.columns.contains(Property::model)) table.add_column(Property::model, "Gres");
  if (!table.columns.contains(Property::address)) table.add_column(Property::address, "NodeAddr");

  for (const SlurmGroup& group : groups_) add_row(table, group);
  if (!has_addresses_) table.columns.erase(Property::address);
  std::erase_if(table.columns,
                [&](const auto& column) { return table.header.cells[column.second.index] == kNoColumn; });
  explain(source);
  if (table.rows.empty() && !findings_->refused()) {
    findings_->refuse({0, "no node has a whole GPU in its Gres"});
  }
  return table;
}

}  // namespace berth::fleet
