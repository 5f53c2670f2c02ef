#include "fleet/import/machines.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/amounts.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

constexpr std::size_t kLongestModel = 40;  // leaves room in a type's name for what tells two apart

// One spelling for a model, so that "NVIDIA A100 80GB" and "nvidia-a100-80gb" are the same hardware.
Accelerator name_accelerator(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kMakers{{{"nvidia-", "NVIDIA"},
                                                                                  {"tesla-", "NVIDIA"},
                                                                                  {"amd-", "AMD"},
                                                                                  {"intel-", "Intel"},
                                                                                  {"habana-", "Habana"}}};
  Accelerator accelerator{.kind = AcceleratorKind::gpu, .manufacturer = "NVIDIA", .model = slug(text)};
  std::string& model = accelerator.model;
  for (const auto& [prefix, maker] : kMakers) {
    if (!model.starts_with(prefix)) continue;
    model.erase(0, prefix.size());
    accelerator.manufacturer = maker;
  }
  if (model.starts_with("mi") || model.starts_with("instinct") || model.starts_with("radeon")) {
    accelerator.manufacturer = "AMD";
  }
  if (model.starts_with("gaudi")) accelerator.manufacturer = "Habana";
  for (char& letter : model) {
    if (letter >= 'a') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return accelerator;
}

// The count and the model in "8", "8x H100" or "8 × H100".
std::pair<std::string_view, std::string_view> split_count(std::string_view cell) {
  const std::size_t end = std::min(cell.find_first_not_of("0123456789 "), cell.size());
  for (const std::string_view times : {"x", "X", "×"}) {
    if (end > 0 && cell.substr(end).starts_with(times))
      return {cell.substr(0, end), cell.substr(end + times.size())};
  }
  return {cell, {}};
}

class MachineReader {
 public:
  MachineReader(const Table& table, Findings& findings)
      : table_(&table), columns_(table.columns), findings_(&findings) {
    settle_unit(Property::memory);
    settle_unit(Property::gpu_memory);
  }

  std::vector<Machine> read() {
    for (const Row& row : table_->rows) {
      const auto added = add(row);
      if (added) continue;
      const std::string node =
          row.line != 0 ? "" : fmt::format("node {}: ", quote(cell(row, Property::name)));
      findings_->refuse({row.line, node + added.error().message});
    }
    if (machines_.empty() && !findings_->refused()) {
      findings_->refuse(
          {0, table_->rows.empty()
                  ? "it lists no nodes"
                  : "no node has a GPU; if some do, say where with --column gpus=HEADER_OR_LABEL"});
    }
    return std::move(machines_);
  }

 private:
  // Empty for a missing column, and for the ways in which people write that there is no value.
  std::string_view cell(const Row& row, Property property) const {
    const auto column = columns_.find(property);
    if (column == columns_.end()) return {};
    const std::string& text = row.cells[column->second.index];
    constexpr std::array kNothing{"-", "n/a", "#n/a", "none", "<none>", "null", "(null)", "nan"};
    return std::ranges::count(kNothing, to_lower(text)) != 0 ? std::string_view() : text;
  }

  const std::string& header(Property property) const {
    return table_->header.cells[columns_.at(property).index];
  }

  // Real machines' memory spans less than a factor of 1024, so the largest value tells the unit.
  void settle_unit(Property property) {
    const auto column = columns_.find(property);
    if (column == columns_.end() || column->second.unit) return;
    double largest = 0;
    for (const Row& row : table_->rows) largest = std::max(largest, bare_number(cell(row, property)));
    if (largest == 0) return;
    constexpr std::array kUnits{"GiB", "MiB", "KiB", "bytes"};
    std::size_t unit = 0;
    for (double most = 7000; largest > most && unit + 1 < kUnits.size(); most *= 1024) ++unit;
    column->second.unit = unit_size(Measure::memory, to_lower(kUnits.at(unit)));
    findings_->warn(fmt::format("column {} names no unit, so it was read as {} (see --column)",
                                quote(header(property)), kUnits.at(unit)));
  }

  Result<std::int64_t> amount(std::string_view text, Property property, Measure measure) const {
    if (text.empty() || text == "0") return 0;
    const auto parsed = parse_amount(text, measure, columns_.at(property).unit.value_or(1));
    if (parsed) return *parsed;
    return fail("under {}, {}; mend it, or choose another column with --column {}=HEADER",
                quote(header(property)), parsed.error().message, field_name(property));
  }

  Result<std::int64_t> amount(const Row& row, Property property, Measure measure) const {
    return amount(cell(row, property), property, measure);
  }

  // With no kind of accelerator if the node has none.
  Result<InstanceType> hardware(const Row& row) const {
    const auto [count_text, model_by_count] = split_count(cell(row, Property::gpus));
    const std::int64_t count = BERTH_TRY(amount(count_text, Property::gpus, Measure::devices));
    const InstanceType* builtin = find_builtin_instance_type(to_lower(cell(row, Property::instance_type)));
    if (builtin != nullptr && (count == 0 || count == std::max(builtin->accelerator.count, 1)))
      return *builtin;

    const std::string_view model = trim(model_by_count).empty() ? cell(row, Property::model) : model_by_count;
    if (count_text.empty() && !model.empty())
      return fail("the number of {} GPUs is missing; fill it in", quote(model));
    if (count == 0) return InstanceType{};
    InstanceType type{.accelerator = name_accelerator(model)};
    if (type.accelerator.model.size() > kLongestModel) {
      return fail("the model {} is longer than {} characters; shorten it", quote(model), kLongestModel);
    }
    type.accelerator.count = static_cast<int>(count);
    type.accelerator.memory_mib = BERTH_TRY(amount(row, Property::gpu_memory, Measure::device_memory));
    type.vcpus = static_cast<int>(BERTH_TRY(amount(row, Property::vcpus, Measure::vcpus)));
    type.memory_mib = BERTH_TRY(amount(row, Property::memory, Measure::memory));
    const std::string architecture = to_lower(cell(row, Property::architecture));
    if (architecture == "arm64" || architecture == "aarch64") type.architecture = "arm64";
    return type;
  }

  // Two places must not become one through the letters that a slug drops.
  Result<std::string> place(const Row& row, Property property) {
    const std::string_view text = cell(row, property);
    std::string name = slug(text);
    if (text.empty()) return name;
    if (const auto valid = check_place_name(name); !valid) {
      return fail("under {}, {} gives no name of 1 to {} Latin letters and digits; rename it",
                  quote(header(property)), quote(text), kLongestName);
    }
    const std::string& first = spellings_.try_emplace(field_name(property) + ' ' + name, text).first->second;
    if (to_lower(first) == to_lower(text)) return name;
    return fail("under {}, {} and {} would both be named {}; spell them alike or further apart",
                quote(header(property)), quote(first), quote(text), quote(name));
  }

  // One for each name, or none. An inventory is worth importing without them, so a bad one is only reported.
  std::vector<std::string> addresses(const Row& row, const std::vector<std::string>& names) {
    std::string_view pattern = cell(row, Property::address);
    if (pattern.empty()) return {};
    const std::size_t slash = pattern.rfind('/');  // 10.0.1.7/24
    if (parse_integer(pattern.substr(slash + 1))) pattern = pattern.substr(0, slash);
    const auto found = expand_addresses(pattern, names.size());
    const auto is_new = [&](const std::string& address) {
      return addresses_.insert(to_lower(address)).second;
    };
    if (found && found->size() == names.size() && std::ranges::all_of(*found, is_new)) return *found;
    for (const auto& name : names)
      findings_->warn_of(name, "an address that is no IP address or host's name, or is another node's too");
    return {};
  }

  Result<> add(const Row& row) {
    const std::string_view pattern = cell(row, Property::name);
    if (pattern.empty())
      return fail("there is no name under {}; fill it in or remove the row", quote(header(Property::name)));
    Machine machine{.hardware = BERTH_TRY(hardware(row))};
    if (machine.hardware.accelerator.kind == AcceleratorKind::none) {
      findings_->warn_of(pattern, "no GPUs, so left out");
      return {};
    }
    machine.region = BERTH_TRY(place(row, Property::region));
    machine.zone = BERTH_TRY(place(row, Property::zone));
    machine.island = BERTH_TRY(place(row, Property::island));
    const bool no_model = machine.hardware.accelerator.model.empty();
    if (no_model) machine.hardware.accelerator.model = "GPU";

    const auto names = BERTH_TRY(expand_nodes(pattern, kMostNodes - machines_.size()));
    const auto reached_at = addresses(row, names);
    for (std::size_t index = 0; index < names.size(); ++index) {
      const std::string& name = names[index];
      if (!reached_at.empty()) machine.address = reached_at[index];
      if (const auto [first, added] = lines_.emplace(to_lower(name), row.line); !added) {
        return fail("{} is listed twice{}; keep one", quote(name),
                    row.line == 0 ? "" : fmt::format(", here and on line {}", first->second));
      }
      if (no_model) findings_->warn_of(name, "no GPU model, so given the model 'GPU' (see --column)");
      if (machine.hardware.vcpus == 0 || machine.hardware.memory_mib == 0)
        findings_->warn_of(name, "no vCPUs or no memory, so none is listed (see --column)");
      if (machine.island.empty() && columns_.contains(Property::island))
        findings_->warn_of(name, "no island, so grouped by hardware alone");
      machines_.emplace_back(machine).name = name;
    }
    return {};
  }

  const Table* table_;
  Columns columns_;
  Findings* findings_;
  std::vector<Machine> machines_;
  std::unordered_map<std::string, int> lines_;              // by each node's name, in lower case
  std::unordered_map<std::string, std::string> spellings_;  // the first text behind each slug
  std::unordered_set<std::string> addresses_;
};

}  // namespace

std::vector<Machine> read_machines(const Table& table, Findings& findings) {
  return MachineReader(table, findings).read();
}

}  // namespace berth::fleet
