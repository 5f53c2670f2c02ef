#include "kube/decide/books.h"

namespace berth::kube {
namespace {

Time time_or_never(const Json& value) {
  return parse_time(value.text()).value_or(kForever);
}

Names read_names(const Json& array) {
  const std::vector<std::string> texts = read_texts(array);
  return {texts.begin(), texts.end()};
}

// Notice of an interruption has no warning time of its own: it is the warning.
Deadline read_deadline(const Json& warn_at, const Json& terminate_at) {
  if (terminate_at.is_null()) return {};
  const Deadline deadline{time_or_never(warn_at), time_or_never(terminate_at)};
  return deadline.warn_at <= deadline.terminate_at ? deadline : Deadline{Time{}, deadline.terminate_at};
}

Use use_of(const std::string& role) {
  if (role == "cluster-node") return Use::whole_node;
  if (role == "pod-host") return Use::slots;
  return role.empty() ? Use::none : Use::machine;
}

Member read_member(const Json& node) {
  const Json& holder = node["holder"];
  Member member{.failed = node["health"].text() != "healthy",
                .failed_by_cluster = node["failed_by_cluster"].boolean(),
                .maintenance = node["maintenance"].boolean(),
                .use = use_of(holder["role"].text()),
                .arriving = holder["state"].text() == "pending",
                .running = holder["state"].text() == "running",
                .reservation = holder["reservation_id"].text(),
                .namespaces = read_names(holder["namespaces"]),
                .deadline = read_deadline(holder["warn_at"], holder["terminate_at"])};
  if (!node["drain_order"].is_null()) member.drain_order = node["drain_order"].integer();
  return member;
}

Reservation read_reservation(const Json& object, const std::vector<FleetIsland>& islands) {
  Reservation reservation{.id = object["id"].text(),
                          .of_pods = object["form"].text() == "pods",
                          .active = object["state"].text() == "active",
                          .model = object["shape"]["accelerator"].text(),
                          .pod_gpus = object["shape"]["gpus"].integer(),
                          .namespaces = read_names(object["namespaces"]),
                          .start = time_or_never(object["start"]),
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

Slot read_slot(const Json& slot) {
  return {.id = slot["id"].text(),
          .account = slot["account_id"].text(),
          .reservation = slot["reservation_id"].text(),
          .node = slot["node"].text(),
          .ready = slot["ready"].boolean(),
          .pod_uid = slot["pod"]["uid"].text(),
          .pod_namespace = slot["pod"]["namespace"].text(),
          .pod_name = slot["pod"]["name"].text(),
          .deadline = read_deadline(slot["warn_at"], slot["evict_at"])};
}

Result<Books> read_books(const Json& state) {
  for (const char* part : {"islands", "nodes", "slots", "reservations"}) {
    if (state[part].kind() != Json::Kind::array) return fail("the server's reply has no list of {}", part);
  }
  Books books{.time = BERTH_TRY(parse_time(state["time"].text())), .account = state["account_id"].text()};
  for (const auto& [name_space, account] : state["grants"].members())
    books.grants[name_space] = account.text();
  for (const Json& island : state["islands"].items()) {
    for (const Json& node : island["nodes"].items()) books.island_index[node.text()] = books.islands.size();
    books.islands.push_back({island["name"].text(), island["instance_type"].text(),
                             island["accelerator"].text(), island["gpus"].integer()});
  }
  for (const Json& node : state["nodes"].items()) books.members[node["name"].text()] = read_member(node);
  for (const Json& slot : state["slots"].items()) books.slots[slot["id"].text()] = read_slot(slot);
  for (const Json& reservation : state["reservations"].items()) {
    books.reservations.push_back(read_reservation(reservation, books.islands));
  }
  return books;
}

}  // namespace berth::kube
