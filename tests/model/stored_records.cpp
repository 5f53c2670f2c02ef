#include "model/stored_records.h"

#include "ledger/model/names.h"
#include "model/finding.h"

namespace berth::model {
namespace {

std::string text_of(Span span) {
  if (span.empty()) return "-";
  return format_time(span.start) + ".." + (span.end == kForever ? "" : format_time(span.end));
}

}  // namespace

void StoredRecords::apply(const RecordChange& change) {
  const auto write = [&]<typename R>(const R& record) {
    auto& table = std::get<std::map<std::string, R>>(tables_);
    if (change.retired) {
      table.erase(record.id);
    } else {
      table.insert_or_assign(record.id, record);
    }
  };
  std::visit(write, change.record);
}

void StoredRecords::require_same(const State& state) const {
  for_each([&]<typename R>(const std::map<std::string, R>& table) {
    for (const auto& [id, record] : table) {
      const R* other = state.find<R>(id);
      require(other != nullptr, "{} was lost", id);
      require(*other == record, "{} differs from what was committed", id);
    }
    require(state.all<R>().size() == table.size(), "there is a record that was never committed");
  });
}

std::string StoredRecords::summary() const {
  std::string text;
  for (const auto& [id, it] : all<Reservation>()) {
    text += fmt::format("  {} {} {} {} x{} {}", id, it.instance_type, name_of(it.form()), name_of(it.state),
                        it.count, text_of(it.span));
    for (const Placement& placement : it.placements) {
      text += fmt::format(", {} on {}#{} ({} used, {} short)", placement.count, placement.island,
                          placement.host, placement.used, placement.short_by);
    }
    if (it.form() == Form::pods) text += fmt::format(" in {} ({} short)", it.pods().cluster, it.short_by());
    for (const Association& association : it.associations) {
      text += fmt::format(", {} of {} in {}", association.delivered, association.count, association.cluster);
      for (const NodeName& node : association.named) text += " " + node;
    }
    if (it.lending.count > 0) text += fmt::format(", lends {}", it.lending.count);
    text += it.at_risk() > 0 ? fmt::format(", {} at risk\n", it.at_risk()) : "\n";
  }
  for (const auto& [id, it] : all<Instance>()) {
    if (it.island.empty()) continue;
    text += fmt::format(
        "  {} {} {} {} on {}#{}/{} {} {}{} {}{}{}\n", id, it.instance_type, name_of(it.role()),
        name_of(it.state), it.island, it.host_number,
        it.role() == Role::host && it.node.empty() ? it.host().awaited_node + "?" : it.node.text(),
        name_of(it.tenure), it.reservation_id, it.cluster().empty() ? "" : " in " + it.cluster(),
        text_of(it.hold), it.noticed() ? " noticed" : "",
        it.is_lease() ? fmt::format(" open until {}, clear at {}", format_time(it.lease().open_until),
                                    format_time(it.lease().clear_at))
                      : "");
  }
  for (const auto& [id, it] : all<WaitingRequest>()) {
    text +=
        fmt::format("  {} waits for {} x{} in {}, {} from {}{}\n", id, it.choices.at(0).instance_type,
                    it.choices.at(0).count, it.zone, format_duration(it.length),
                    text_of({it.earliest_start, it.latest_start + kSecond}),
                    it.passed_over ? fmt::format(", passed over for its {}", name_of(*it.passed_over)) : "");
  }
  for (const auto& [id, it] : all<Maintenance>()) {
    text += fmt::format("  {} x{} on {}/{} {} held from {}{}\n", id, it.count, it.island, it.node,
                        text_of(it.window), format_time(it.held_from), it.forced ? " forced" : "");
  }
  for (const auto& [id, it] : all<PodSlot>()) {
    text += fmt::format("  {} of {} GPUs, {} millicpus and {} MiB on {} {} {}{}\n", id, it.shape.gpus,
                        it.shape.millicpus, it.shape.memory_mib,
                        fmt::format("{}#{} {}", it.site.island, it.site.host, it.host), it.reservation_id,
                        it.pod.uid, it.interruptible ? " interruptible" : "");
  }
  for (const auto& [id, it] : all<Node>()) {
    if (it.health != Health::healthy) text += fmt::format("  {} {}\n", id, name_of(it.health));
    if (it.cluster.empty()) continue;
    text += fmt::format("  {} in {} with {} millicpus and {} MiB\n", id, it.cluster, it.pod_millicpus,
                        it.pod_memory_mib);
  }
  return text;
}

}  // namespace berth::model
