#include "fleet/import/slurm/topology.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

constexpr std::size_t kMostTopologyMembers = 8 * kMostNodes;

// The switch above each node or switch. Of several, it is the one with the fewest members, and then the first
// by name: whatever shares that one is truly close, and a network that joins everything does not hide a
// faster one.
class Uplinks {
 public:
  struct Link {
    std::string_view above;
    std::size_t members = 0;
    bool has_others = false;
  };

  void add(std::string_view above, const std::vector<std::string>& members) {
    for (const std::string& member : members) {
      Link& link = links_.try_emplace(member, Link{above, members.size()}).first->second;
      if (link.above == above) continue;
      if (members.size() < link.members) link = {above, members.size()};
      link.has_others = true;
    }
  }

  const Link* find(std::string_view member) const {
    const auto found = links_.find(member);
    return found == links_.end() ? nullptr : &found->second;
  }

 private:
  std::unordered_map<std::string_view, Link> links_;
};

// Two switches must not become one island through the letters that a slug drops.
std::map<std::string_view, std::string> island_names(const std::set<std::string_view>& switches) {
  std::map<std::string_view, std::string> names;
  std::set<std::string> taken;
  for (const std::string_view each : switches) {
    const std::string plain = slug(each).empty() ? "switch" : slug(each);
    std::string name = plain;
    for (std::size_t number = names.size() + 1; !taken.insert(name).second; ++number) {
      name = fmt::format("{}-{}", plain, number);
    }
    names.emplace(each, name);
  }
  return names;
}

}  // namespace

Parsed<> Topology::read(const std::string& path, const FileReader& read, Findings& findings) {
  path_ = path;
  const auto text = read_text(read, path);
  if (!text) return fault(0, "{}", text.error().message);
  BERTH_TRY(read_statements(*text, path, path, read,
                            [&](const Statement& statement) { add(statement, findings); }));
  if (!empty() || findings.refused()) return {};
  return fault(0,
               "{} has no SwitchName or BlockName lines; pass topology.conf, or for a topology.yaml the "
               "output of 'scontrol show topology'",
               quote(path));
}

void Topology::add(const Statement& statement, Findings& findings) {
  if (statement.kind != "switchname" && statement.kind != "blockname") return;
  if (const auto added = add_switch(statement); !added)
    findings.refuse(statement.origin.fault(added.error().message));
}

Result<> Topology::add_switch(const Statement& statement) {
  if (!statement.rest.empty()) return fail("{} is not KEY=VALUE; mend it", quote(statement.rest));
  const std::string name(statement.value(statement.kind));
  if (name.size() > kLongestNodeName)
    return fail("{} is longer than {} characters", quote(name), kLongestNodeName);
  if (switches_.size() == kMostIslands) return fail("the limit is {} switches", kMostIslands);
  const auto members = [&](std::string_view key) {
    const std::string_view list = statement.value(key);
    return expand_hostlist(list == "(null)" ? "" : list,
                           std::min(kMostNodes, kMostTopologyMembers - members_));
  };
  // For a switch above others, scontrol also lists all the nodes beneath.
  Switch made{.switches = BERTH_TRY(members("switches"))};
  if (made.switches.empty()) made.nodes = BERTH_TRY(members("nodes"));
  members_ += made.switches.size() + made.nodes.size();
  if (!switches_.emplace(name, std::move(made)).second)
    return fail("{} is listed twice; keep one", quote(name));
  return {};
}

void Topology::place(std::vector<Machine>& machines, int level, Findings& findings) const {
  Uplinks of_nodes;
  Uplinks of_switches;
  for (const auto& [name, each] : switches_) {
    of_nodes.add(name, each.nodes);
    of_switches.add(name, each.switches);
  }
  std::vector<std::pair<Machine*, std::string_view>> placed;
  std::set<std::string_view> used;
  for (Machine& machine : machines) {
    const Uplinks::Link* link = of_nodes.find(machine.name);
    if (link == nullptr) {
      findings.warn_of(machine.name, "no place in the topology, so grouped by hardware alone");
      continue;
    }
    if (link->has_others)
      findings.warn_of(machine.name, "several switches, so put with the smallest", quote(link->above));
    for (int step = 0; step < level && of_switches.find(link->above) != nullptr; ++step) {
      link = of_switches.find(link->above);
    }
    placed.emplace_back(&machine, link->above);
    used.insert(link->above);
  }
  const auto names = island_names(used);
  for (const auto& [machine, above] : placed) machine->island = names.at(above);

  const bool has_more =
      std::ranges::any_of(used, [&](std::string_view it) { return of_switches.find(it) != nullptr; });
  findings.note(fmt::format(
      "Islands are the {} in {}.{}",
      level == 0 ? "leaf switches or blocks" : fmt::format("switches up to level {}", level),
      path_.empty() ? "this file" : quote(path_),
      has_more ? fmt::format(" If the switches above those are non-blocking too, pass --switch-level {}.",
                             level + 1)
               : ""));
}

}  // namespace berth::fleet
