#include "controllers/kube/decide/books.h"

#include <algorithm>

#include "base/core/text.h"

namespace berth::kube {
namespace {

using Kind = Json::Kind;

struct Field {
  const char* name;
  Kind kind = Kind::text;
  bool may_be_null = false;
};

Field nullable(const char* name, Kind kind = Kind::text) {
  return {name, kind, true};
}

Result<> require(const Json& object, std::string_view what, std::initializer_list<Field> fields) {
  for (const Field& field : fields) {
    const auto found = std::ranges::find(object.members(), field.name, &Json::Member::first);
    if (found == object.members().end() ||
        (found->second.kind() != field.kind && !(field.may_be_null && found->second.is_null()))) {
      return fail("in the server's reply, {} has no proper `{}`", what, field.name);
    }
  }
  return {};
}

Result<Time> time_or_never(const Json& value) {
  if (value.is_null()) return kForever;
  return parse_time(value.text());
}

Names read_names(const Json& array) {
  const std::vector<std::string> texts = read_texts(array);
  return {texts.begin(), texts.end()};
}

// Notice of an interruption has no warning time of its own: it is the warning.
Result<Deadline> read_deadline(const Json& warn_at, const Json& terminate_at) {
  if (terminate_at.is_null()) return Deadline{};
  const Time warning = BERTH_TRY(time_or_never(warn_at));
  const Time end = BERTH_TRY(time_or_never(terminate_at));
  return Deadline{warning <= end ? warning : Time{}, end};
}

Result<Use> read_use(const Json& holder) {
  if (holder.is_null()) return Use::none;
  BERTH_TRY(require(holder, "a node's holder",
                    {{"role"},
                     {"state"},
                     nullable("reservation_id"),
                     {"namespaces", Kind::array},
                     nullable("warn_at"),
                     nullable("terminate_at")}));
  const std::string& role = holder["role"].text();
  if (role == "cluster-node") return Use::whole_node;
  if (role == "pod-host") return Use::slots;
  if (role == "machine") return Use::machine;
  return fail("in the server's reply, a node's holder has the unknown role {}", quote(role));
}

Result<Member> read_member(const Json& node) {
  BERTH_TRY(require(node, "a node",
                    {{"name"},
                     {"health"},
                     {"failed_by_cluster", Kind::boolean},
                     {"maintenance", Kind::boolean},
                     nullable("drain_order", Kind::integer),
                     nullable("holder", Kind::object)}));
  const std::string& health = node["health"].text();
  if (health != "healthy" && health != "failed" && health != "restoring") {
    return fail("in the server's reply, a node has the unknown health {}", quote(health));
  }
  const Json& holder = node["holder"];
  const Use use = BERTH_TRY(read_use(holder));
  const Deadline deadline = BERTH_TRY(read_deadline(holder["warn_at"], holder["terminate_at"]));
  Member member{.failed = health != "healthy",
                .failed_by_cluster = node["failed_by_cluster"].boolean(),
                .maintenance = node["maintenance"].boolean(),
                .use = use,
                .arriving = holder["state"].text() == "pending",
                .running = holder["state"].text() == "running",
                .reservation = holder["reservation_id"].text(),
                .namespaces = read_names(holder["namespaces"]),
                .deadline = deadline,
                .room = {node["pod_millicpus"].integer(), node["pod_memory_mib"].integer()}};
  if (!node["drain_order"].is_null()) member.drain_order = node["drain_order"].integer();
  return member;
}

Result<Reservation> read_reservation(const Json& object, const std::vector<FleetIsland>& islands) {
  BERTH_TRY(require(object, "a reservation", {{"id"}, {"form"}, {"state"}, {"namespaces", Kind::array}}));
  const Time start = BERTH_TRY(time_or_never(object["start"]));
  Reservation reservation{.id = object["id"].text(),
                          .of_pods = object["form"].text() == "pods",
                          .active = object["state"].text() == "active",
                          .model = object["shape"]["accelerator"].text(),
                          .pod_gpus = object["shape"]["gpus"].integer(),
                          .namespaces = read_names(object["namespaces"]),
                          .start = start,
                          .waiting_for = object["waiting_for"].text()};
  for (const FleetIsland& island : islands) {
    if (island.instance_type == object["instance_type"].text()) reservation.model = island.model;
  }
  return reservation;
}

}  // namespace

const FleetIsland* Books::island_of(std::string_view node) const {
  const auto found = island_index.find(node);
  return found == island_index.end() ? nullptr : &islands[found->second];
}

const std::string& Books::account_of(std::string_view name_space) const {
  const std::string& granted = value_of(grants, name_space);
  return granted.empty() ? account : granted;
}

Result<Slot> read_slot(const Json& slot) {
  BERTH_TRY(require(slot, "a slot",
                    {{"id"},
                     nullable("reservation_id"),
                     nullable("node"),
                     {"ready", Kind::boolean},
                     {"shape", Kind::object},
                     {"interruptible", Kind::boolean},
                     nullable("pod", Kind::object),
                     nullable("warn_at"),
                     nullable("evict_at")}));
  const Json& pod = slot["pod"];
  if (!pod.is_null()) BERTH_TRY(require(pod, "a slot's pod", {{"uid"}, {"namespace"}, {"name"}}));
  const Deadline deadline = BERTH_TRY(read_deadline(slot["warn_at"], slot["evict_at"]));
  return Slot{.id = slot["id"].text(),
              .account = slot["account_id"].text(),
              .reservation = slot["reservation_id"].text(),
              .node = slot["node"].text(),
              .ready = slot["ready"].boolean(),
              .pod_uid = pod["uid"].text(),
              .pod_namespace = pod["namespace"].text(),
              .pod_name = pod["name"].text(),
              .deadline = deadline,
              .size = {slot["shape"]["millicpus"].integer(), slot["shape"]["memory_mib"].integer()},
              .interruptible = slot["interruptible"].boolean()};
}

Result<Books> read_books(const Json& state) {
  BERTH_TRY(require(state, "the cluster",
                    {{"time"},
                     {"islands", Kind::array},
                     {"nodes", Kind::array},
                     {"slots", Kind::array},
                     {"reservations", Kind::array}}));
  Books books{.time = BERTH_TRY(parse_time(state["time"].text())), .account = state["account_id"].text()};
  for (const auto& [name_space, account] : state["grants"].members())
    books.grants[name_space] = account.text();
  for (const Json& island : state["islands"].items()) {
    BERTH_TRY(require(island, "an island",
                      {{"name"}, {"accelerator"}, {"gpus", Kind::integer}, {"nodes", Kind::array}}));
    for (const Json& node : island["nodes"].items()) books.island_index[node.text()] = books.islands.size();
    books.islands.push_back({island["name"].text(), island["instance_type"].text(),
                             island["accelerator"].text(), island["gpus"].integer()});
  }
  if (books.island_index.empty()) return fail("in the server's reply, the fleet has no nodes");
  for (const Json& node : state["nodes"].items()) {
    const std::string& name = node["name"].text();
    books.members[name] = BERTH_TRY(read_member(node));
    if (books.island_of(name) == nullptr)
      return fail("in the server's reply, {} is in no island", quote(name));
  }
  for (const Json& slot : state["slots"].items()) books.slots[slot["id"].text()] = BERTH_TRY(read_slot(slot));
  for (const Json& reservation : state["reservations"].items()) {
    books.reservations.push_back(BERTH_TRY(read_reservation(reservation, books.islands)));
  }
  return books;
}

}  // namespace berth::kube
