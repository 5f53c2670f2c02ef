// Why what a cluster's controller, a driver or the operator asks must or may be refused.

#include <algorithm>

#include "base/core/text.h"
#include "model/grounds.h"
#include "model/pods.h"

namespace berth::model {
namespace {

void weigh_adoption(Grounds& grounds, const ClaimSlot& it) {
  const Scene& scene = grounds.scene;
  if (grounds.node(it.running_on)) return;
  const Node node = scene.node(it.running_on);
  const Instance* host = scene.occupant(node.id);
  const bool hosts_its_pods =
      host != nullptr && host->role() == Role::host && host->cluster() == it.cluster && host->live();
  const int gpus =
      scene.fleet.instance_types.at(scene.floor_of(node.id)->island->instance_type).accelerator.count;
  grounds.must(Code::conflict, node.health != Health::healthy || it.shape.gpus > gpus ||
                                   (!node.cluster.empty() && node.cluster != it.cluster) ||
                                   (!hosts_its_pods && (node.occupied() || !node.orders.empty())));
}

// A named node is held from when its present holder's right to it ends.
void weigh_named_node(Grounds& grounds, const ScheduleMaintenance& it, Span window) {
  const Scene& scene = grounds.scene;
  if (grounds.node(it.node)) return;
  grounds.must(Code::incorrect_state, scene.node(it.node).health != Health::healthy);
  for (const auto& [id, other] : scene.stored.all<Maintenance>())
    grounds.must(Code::already_exists, other.node == it.node || std::ranges::count(other.nodes, it.node) > 0);
  if (it.force || window.empty()) return;
  Time free_from = scene.now;
  const Instance* holder = scene.occupant(it.node);
  if (holder != nullptr && (holder->tenure == Tenure::slot || holder->tenure == Tenure::hold)) {
    const Time right_ends = holder->holds_for_ever() ? kForever : holder->timetable.held_until;
    const bool gives_it_up =
        holder->leaving() && (holder->tenure == Tenure::slot || holder->holds_for_ever());
    if (!gives_it_up) free_from = std::max(free_from, right_ends);
    const auto& hosts = scene.floor_of(it.node)->hosts;
    if (!gives_it_up && hosts.contains(holder->host_number)) {
      const std::vector<Span> gaps = hosts.at(holder->host_number).gaps({scene.now, kForever});
      free_from = gaps.empty() ? kForever : gaps.front().start;
    }
  }
  // A host's idle slices may move away, and so only its machines are sure to be in the way.
  if (holder != nullptr && holder->hosts_machines() && free_from > window.start) {
    grounds.may(Code::conflict, true);
    for (const auto& [id, machine] : scene.stored.all<Instance>()) {
      const bool firm = machine.tenure == Tenure::slot || machine.tenure == Tenure::hold;
      grounds.must(Code::conflict,
                   machine.is_slice() && machine.node == it.node && firm && machine.live() &&
                       (machine.holds_for_ever() || machine.timetable.held_until > window.start));
    }
    return;
  }
  if (grounds.must(Code::conflict, free_from > window.start)) return;
  grounds.may(Code::conflict, scene.floor_of(it.node)->unsold({free_from, window.end}) < 1);
}

void weigh_grantee(Grounds& grounds, const GrantNamespace& it) {
  const std::vector<std::string_view> parts = split(it.name_space, ':');
  const std::string kind = parts.size() > 1 ? to_lower(parts.front()) : "user";
  grounds.must(Code::invalid_value,
               parts.size() > 2 || (kind != "user" && kind != "group" && kind != "account"));
  grounds.name(parts.empty() ? "" : std::string(parts.back()), "._@-");
  for (const auto& [other, account] : grounds.scene.stored.find<Cluster>(it.cluster)->grants) {
    grounds.must(Code::invalid_combination, account == it.account && !other.starts_with(kind));
    grounds.must(Code::already_exists, !it.account.empty() && account != it.account && !parts.empty() &&
                                           other == fmt::format("{}:{}", kind, parts.back()));
  }
}

// Whether the new fleet lacks something that is held, or would sell less than is sold.
bool breaks_a_promise(const Scene& scene, const Fleet& next) {
  for (const Island& old : scene.fleet.islands) {
    const auto island = std::ranges::find(next.islands, old.name, &Island::name);
    if (island == next.islands.end() || !Place{old.zone, old.instance_type}.has(*island) ||
        next.instance_types.at(old.instance_type).accelerator !=
            scene.fleet.instance_types.at(old.instance_type).accelerator) {
      return true;
    }
    if (!std::ranges::includes(island->sizes, old.sizes)) return true;
    for (const std::string& name : old.nodes) {
      const Node node = scene.node(name);
      if (std::ranges::count(island->nodes, name) == 0 && (node.occupied() || !node.earmark.empty()))
        return true;
    }
  }
  return std::ranges::any_of(draw_floors(next, scene.stored, scene.now), [&](const auto& entry) {
    const auto& [name, floor] = entry;
    const bool changed =
        scene.floors.contains(name) && (floor.island->nodes != scene.floors.at(name).island->nodes ||
                                        floor.island->spares > scene.floors.at(name).island->spares);
    return changed && floor.unsold({scene.now, kForever}) < 0;
  });
}

}  // namespace

void weigh(Grounds& grounds, const ReportClusterNodes& it) {
  grounds.scheduler(grounds.known<Cluster>(it.cluster), Scheduler::kubernetes);
  for (const auto& member : it.nodes) {
    if (grounds.scene.floor_of(member.name) != nullptr)
      grounds.pod_resources(member.pod_millicpus, member.pod_memory_mib);
  }
}

void weigh(Grounds& grounds, const ReportQueue& it) {
  const Scene& scene = grounds.scene;
  grounds.scheduler(grounds.known<Cluster>(it.cluster), Scheduler::slurm);
  for (const auto& member : it.nodes) {
    const ClusterName present = scene.node(member.name).cluster;
    const bool ignored = scene.floor_of(member.name) == nullptr ||
                         (!present.empty() && present != it.cluster && scene.fleet.driver.command.empty());
    grounds.must(Code::invalid_value,
                 !ignored && std::ranges::count(it.nodes, member.name, &ReportQueue::Member::name) > 1);
  }
}

void weigh(Grounds& grounds, const ClaimSlot& it) {
  const Scene& scene = grounds.scene;
  const auto* cluster = grounds.known<Cluster>(it.cluster);
  for (const std::string& text : {it.pod.uid, it.pod.name_space, it.pod.name})
    grounds.count(std::ssize(text), 253);
  if (grounds.scheduler(cluster, Scheduler::kubernetes) || grounds.shape(it.shape)) return;
  const auto is_its_own = [&](const auto& entry) {
    return entry.second.cluster == it.cluster && entry.second.pod.uid == it.pod.uid;
  };
  const auto grant = cluster->grants.find(it.pod.name_space);
  const std::string& payer = grant != cluster->grants.end() ? grant->second : cluster->account;
  if (std::ranges::any_of(scene.stored.all<PodSlot>(), is_its_own)) return;
  if (it.running_on.empty()) grounds.standing(payer);
  if (has_reserved_slot(scene, it, payer)) return;
  if (!it.running_on.empty()) return weigh_adoption(grounds, it);
  grounds.form(payer, Form::on_demand);
  grounds.quota(payer, Quota::pod_gpus, {scene.now, kForever}, 1, it.shape.gpus);
  grounds.may(Code::insufficient_capacity, !has_unreserved_room(scene, it));
}

void weigh(Grounds& grounds, const ReleaseSlot& it) {
  grounds.known<Cluster>(it.cluster);
}

// What a driver has done is a fact, and cannot be refused.
void weigh(Grounds& /*grounds*/, const ReportOrder& /*it*/) {}

void weigh(Grounds& grounds, const CreateAccount& it) {
  grounds.name(it.name, "._@-");
  for (const auto& [id, account] : grounds.scene.stored.all<Account>())
    grounds.must(Code::already_exists, account.name == it.name);
}

void weigh(Grounds& grounds, const SetAccountLimits& it) {
  grounds.known<Account>(it.id);
  for (const auto& [quota, limit] : it.quotas) grounds.must(Code::invalid_value, limit < 0);
  grounds.must(Code::invalid_value, it.requests_per_second.value_or(0) < 0);
}

void weigh(Grounds& grounds, const RegisterCluster& it) {
  grounds.name(it.name, "._-");
  grounds.known<Account>(it.account);
  grounds.must(Code::already_exists, grounds.scene.stored.find<Cluster>(it.name) != nullptr);
}

void weigh(Grounds& grounds, const GrantNamespace& it) {
  grounds.known<Cluster>(it.cluster);
  if (!it.account.empty()) grounds.known<Account>(it.account);
  if (is_slurm(grounds.scene, it.cluster)) return weigh_grantee(grounds, it);
  grounds.name(it.name_space, "-");
  grounds.must(Code::invalid_value, it.name_space != to_lower(it.name_space));
}

void weigh(Grounds& grounds, const FailNode& it) {
  grounds.node(it.name);
  grounds.reason(it.reason);
}

void weigh(Grounds& grounds, const RestoreNode& it) {
  grounds.node(it.name);
}

void weigh(Grounds& grounds, const ScheduleMaintenance& it) {
  const Span window{grounds.from(it.window.start), it.window.end};
  grounds.reason(it.reason);
  grounds.must(Code::invalid_value, window.empty() || window.end == kForever);
  if (grounds.must(Code::invalid_combination,
                   it.node.empty() ? it.island.empty() : !it.island.empty() || it.count > 1))
    return;
  if (!it.node.empty()) return weigh_named_node(grounds, it, window);
  if (grounds.must(Code::not_found, !grounds.scene.floors.contains(it.island))) return;
  const Floor& floor = grounds.scene.floors.at(it.island);
  grounds.count(it.count, floor.size());
  grounds.may(Code::conflict, !it.force && it.count > floor.unsold(window));
}

void weigh(Grounds& grounds, const CancelMaintenance& it) {
  grounds.known<Maintenance>(it.id);
}

void weigh(Grounds& grounds, const Revoke& it) {
  if (grounds.scene.stored.find<Instance>(it.id) != nullptr ||
      grounds.scene.stored.find<WaitingRequest>(it.id) != nullptr)
    return;
  if (const auto* reservation = grounds.known<Reservation>(it.id))
    grounds.must(Code::incorrect_state, reservation->finished());
}

// The server asks for it by itself, and has nobody to pass a refusal to.
void weigh(Grounds& /*grounds*/, const RenewMeters& /*it*/) {}

void weigh(Grounds& grounds, const Fleet& next) {
  grounds.may(Code::conflict, breaks_a_promise(grounds.scene, next));
}

}  // namespace berth::model
