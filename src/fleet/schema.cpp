#include "fleet/schema.h"

#include "fleet/bounds.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

constexpr int kMostCount = static_cast<int>(kMostNodes);

Parsed<std::vector<std::string>> read_nodes(const Yaml& value) {
  // A bare number is far likelier a count than a host's name.
  if (value.kind == Yaml::Kind::scalar && parse_integer(value.text)) {
    return fault(value.line, "name the nodes rather than count them, as in \"gpu[1-{}]\"", value.text);
  }
  std::vector<std::string> nodes;
  for (const Yaml* item : items_of(value)) {
    const auto names = expand_nodes(BERTH_TRY(read_scalar(*item)), kMostNodes - nodes.size());
    if (!names) return fault(item->line, "{}", names.error().message);
    nodes.insert(nodes.end(), names->begin(), names->end());
  }
  if (nodes.empty()) return fault(value.line, "name at least one node, as in \"gpu[01-16]\"");
  return nodes;
}

std::string write_nodes(const std::vector<std::string>& nodes) {
  constexpr std::size_t kWidth = 100;
  const auto patterns = fold_nodes(nodes);
  if (patterns.size() == 1 && !parse_integer(patterns.front())) return yaml_scalar(patterns.front());
  std::vector<std::string> written(patterns.size());
  std::ranges::transform(patterns, written.begin(), yaml_scalar);
  const std::string line = "[" + join(written, ", ") + "]";
  return line.size() <= kWidth ? line : "\n  - " + join(written, "\n  - ");
}

// A map with fixed keys, as the value of another key.
template <typename Record>
Codec<Record> section_codec(const Fields<Record>& fields) {
  return {
      [fields](const Yaml& map) { return read_record(map, fields); },
      [fields](const Record& record) { return indented("\n" + join(write_record(record, fields), "\n")); }};
}

// Keeps a value to be read later. Whoever reads it also writes it, into `text`.
Codec<Yaml> deferred_codec() {
  return {[](const Yaml& value) -> Parsed<Yaml> { return value; },
          [](const Yaml& value) { return value.text; }};
}

Fields<Policy> policy_fields() {
  const auto within_a_block = duration_codec(Duration{0}, 12 * kHour);
  const auto multiple = permille_codec(1, kHighestMultiple * 1000);
  return {
      field("block_boundary", &Policy::block_boundary, time_of_day_codec()),
      field("warn_before", &Policy::warn_before, within_a_block),
      field("terminate_before", &Policy::terminate_before, within_a_block),
      field("turnaround", &Policy::turnaround, within_a_block),
      field("price_floor", &Policy::price_floor_permille, multiple),
      field("price_ceiling", &Policy::price_ceiling_permille, multiple),
      field("booking_horizon", &Policy::booking_horizon, duration_codec(kDay, 730 * kDay)),
      field("max_block_size", &Policy::max_block_size, integer_codec(1, kLargestBlock)),
      field("account_block_limit", &Policy::account_block_limit, integer_codec(0, kMostCount)),
      field("any_block_days", &Policy::any_block_days, flag_codec()),
  };
}

Codec<std::string> platform_codec() {
  return choice_codec({"Linux/UNIX", "Red Hat Enterprise Linux", "RHEL with HA", "SUSE Linux", "Ubuntu Pro",
                       "Windows", "Windows with SQL Server", "Windows with SQL Server Enterprise",
                       "Windows with SQL Server Standard", "Windows with SQL Server Web",
                       "Linux with SQL Server Enterprise", "Linux with SQL Server Standard",
                       "Linux with SQL Server Web", "RHEL with SQL Server Enterprise",
                       "RHEL with SQL Server Standard", "RHEL with SQL Server Web",
                       "RHEL with HA and SQL Server Enterprise", "RHEL with HA and SQL Server Standard"});
}

template <typename Value>
Field<Document> fleet_field(std::string key, Value Fleet::* member, const Codec<Value>& codec) {
  return field<Document, Value>(std::move(key), member, codec);
}

}  // namespace

const Fields<TypeEntry>& type_fields() {
  static const Fields<TypeEntry> fields{
      field("name", &TypeEntry::name, name_codec(), Need::required),
      field("accelerator", &TypeEntry::accelerator, text_codec(kLongestName)),
      field("accelerators", &TypeEntry::accelerators, integer_codec(0, kMostAccelerators)),
      field("accelerator_memory_gib", &TypeEntry::accelerator_memory_mib, gib_codec()),
      field("accelerator_kind", &TypeEntry::accelerator_kind,
            enum_codec(AcceleratorKind::gpu, {"gpu", "trainium", "inferentia", "other-inference"})),
      field("manufacturer", &TypeEntry::manufacturer, text_codec(kLongestName)),
      field("vcpus", &TypeEntry::vcpus, integer_codec(0, kMostVcpus)),
      field("memory_gib", &TypeEntry::memory_mib, gib_codec()),
      field("architecture", &TypeEntry::architecture, choice_codec({"x86_64", "arm64"})),
      field("efa", &TypeEntry::efa, flag_codec()),
  };
  return fields;
}

const Fields<Island>& island_fields() {
  static const Fields<Island> fields{
      field("name", &Island::name, name_codec(), Need::required),
      field("region", &Island::region, place_codec(), Need::required),
      field("zone", &Island::zone, place_codec(), Need::required),
      field("instance_type", &Island::instance_type, name_codec(), Need::required),
      field("nodes", &Island::nodes, {read_nodes, write_nodes}, Need::required),
      field("spares", &Island::spares, integer_codec(0, kMostCount)),
      field("sells", &Island::sells,
            list_codec<std::set<Form>>(enum_codec(
                Form::on_demand, {"on-demand", "reservations", "blocks", "pods", "subscriptions"}))),
  };
  return fields;
}

const Fields<Document>& document_fields() {
  static const Fields<Document> fields{
      field("instance_types", &Document::type_list, deferred_codec()),
      fleet_field("prices", &Fleet::prices, map_codec(name_codec(), price_codec())),
      field("islands", &Document::island_list, deferred_codec()),
      fleet_field("images", &Fleet::images, map_codec(name_codec(), platform_codec())),
      fleet_field("policy", &Fleet::policy, section_codec(policy_fields())),
  };
  return fields;
}

}  // namespace berth::fleet
