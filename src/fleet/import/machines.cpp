#include "fleet/import/machines.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "fleet/bounds.h"
#include "fleet/import/amounts.h"
#include "fleet/import/hardware.h"
#include "fleet/import/row_reader.h"
#include "fleet/import/typed_names.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

// A node that is unwell stays in the fleet, since it will be back. One that is not there does not.
bool is_in_fleet(RowReader& row) {
  const std::string_view status = row[Property::status];
  if (status.empty() ||
      is_listed(
          squeezed(status),
          "active ready up online ok healthy available production prod live running "
          "inuse inservice inproduction operational installed deployed idle alloc allocated mix mixed")) {
    return true;
  }
  const bool is_absent =
      mentions_retirement(Words(status)) ||
      is_listed(squeezed(status),
                "planned staged inventory ordered onorder future terminated deleted removed sold");
  row.warn(
      is_absent ? "a status that takes it out of the fleet, so left out" : "a doubtful status, yet for sale",
      quote(status));
  return !is_absent;
}

// How many nodes the row says that it describes, if it says.
std::optional<std::size_t> claimed_count(RowReader& row) {
  const std::string_view text = row[Property::count];
  if (text.empty()) return std::nullopt;
  const auto count = parse_count(text);
  if (!count)
    row.warn(fmt::format("no plain number under {}, so not checked against it",
                         quote(row.heading(Property::count))),
             quote(text));
  return count;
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
      if (!findings_->is_full()) add(reader(row));
    }
    // A sheet with a row for each GPU numbers them from 0.
    for (RowReader& row : without_gpus_) {
      const auto other = lines_.find(to_lower(row[Property::name]));
      if (other == lines_.end() || !table_->is_typed) continue;
      row.refuse("{} has no GPUs here and some on line {}; keep one row for each node",
                 quote(row[Property::name]), other->second);
    }
    for (const auto& [stem, names] : unsure_) {
      // compute-0-1 and compute-0-2 cannot both be ranges.
      if (names.size() > 1) continue;
      findings_->warn_of(names.front(),
                         "a name that was read as one node, but may be a range (write one as gpu[01-04])");
    }
    if (machines_.empty() && !findings_->refused()) {
      findings_->refuse(
          {0, table_->rows.empty() && findings_->warnings().empty()
                  ? "it lists no nodes"
                  : "no node has a GPU to sell; if some do, say where with --column gpus=HEADER_OR_LABEL"});
    }
    return std::move(machines_);
  }

 private:
  RowReader reader(const Row& row) const { return {table_->header, columns_, row, *findings_}; }

  // Real machines' memory spans less than a factor of 1024, so the largest value tells the unit.
  void settle_unit(Property property) {
    const auto column = columns_.find(property);
    if (column == columns_.end() || column->second.unit) return;
    double largest = 0;
    for (const Row& row : table_->rows) largest = std::max(largest, bare_number(reader(row)[property]));
    if (largest == 0) return;
    constexpr std::array kUnits{"GiB", "MiB", "KiB", "bytes"};
    std::size_t unit = 0;
    for (double most = 7000; largest > most && unit + 1 < kUnits.size(); most *= 1024) ++unit;
    column->second.unit = unit_size(Measure::memory, to_lower(kUnits.at(unit)));
    findings_->warn(fmt::format("column {} names no unit, so it was read as {} (see --column)",
                                quote(table_->header.cells[column->second.index]), kUnits.at(unit)));
  }

  // Names count towards the limit even if their row is then left out.
  Result<TypedNames> expand(RowReader& row) {
    const std::size_t room = kMostNodes - named_;
    TypedNames typed;
    if (table_->is_typed) {
      typed = BERTH_TRY(read_typed_names(row[Property::name], claimed_count(row), room));
    } else {
      typed.names = BERTH_TRY(expand_nodes(row[Property::name], room));
    }
    named_ += typed.names.size();
    return typed;
  }

  // For a warning about a row whose name need not be valid.
  std::size_t rough_count(const RowReader& row) {
    if (const auto count = parse_count(row[Property::count])) return *count;
    if (row[Property::name].find('[') == std::string_view::npos) return 1;
    const auto names = expand_nodes(row[Property::name], room_to_count_);
    room_to_count_ = names ? room_to_count_ - names->size() : 0;
    return names ? names->size() : 1;
  }

  // None if they are refused.
  std::vector<std::string> names(RowReader& row) {
    const std::string_view cell = row[Property::name];
    const std::string& heading = row.heading(Property::name);
    if (cell.empty()) {
      row.refuse("there is no name under {}; fill it in or remove the row", quote(heading));
      return {};
    }
    if (is_digits(cell) && is_listed(squeezed(heading), "nodes hosts")) {
      row.refuse("under {}, {} counts nodes; add a column 'name' that names them, as in gpu[01-16]",
                 quote(heading), quote(cell));
      return {};
    }
    auto typed = expand(row);
    if (!typed) {
      row.refuse("{}", typed.error().message);
      return {};
    }
    row.stand_for(typed->names.size());
    if (is_digits(cell)) row.warn("a name that is only a number (see --column)");
    if (typed->without_brackets)
      row.warn("a name that was read as a range", fold_nodes(typed->names).front());
    for (const std::string& name : typed->unsure) unsure_[name.substr(0, name.rfind('-'))].push_back(name);
    return std::move(typed->names);
  }

  // Two places must not become one through the letters that a slug drops.
  std::string place(RowReader& row, Property property) {
    const std::string_view text = row[property];
    std::string name = slug(text);
    if (text.empty()) return name;
    if (const auto valid = check_place_name(name); !valid) {
      row.refuse("under {}, {} gives no name of 1 to {} Latin letters and digits; rename it",
                 quote(row.heading(property)), quote(text), kLongestName);
      return {};
    }
    const std::string& first = spellings_.try_emplace(field_name(property) + ' ' + name, text).first->second;
    if (to_lower(first) != to_lower(text)) {
      row.refuse("under {}, {} and {} would both be named {}; spell them alike or further apart",
                 quote(row.heading(property)), quote(first), quote(text), quote(name));
    }
    return name;
  }

  // One for each name, or none. An inventory is worth importing without them, so a bad one is only reported.
  std::vector<std::string> addresses(RowReader& row, std::size_t count) {
    std::string_view pattern = row[Property::address];
    if (pattern.empty()) return {};
    const std::size_t slash = pattern.rfind('/');  // 10.0.1.7/24
    if (parse_integer(pattern.substr(slash + 1))) pattern = pattern.substr(0, slash);
    const auto found = expand_addresses(pattern, count);
    const auto is_new = [&](const std::string& address) {
      return addresses_.insert(to_lower(address)).second;
    };
    if (found && found->size() == count && std::ranges::all_of(*found, is_new)) return *found;
    row.warn("an address that is no IP address or host's name, or is another node's too");
    return {};
  }

  void check_listed_once(RowReader& row, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const auto [first, added] = lines_.emplace(to_lower(name), row.line());
      if (added) continue;
      return row.refuse("{} is listed twice{}; keep one", quote(name),
                        row.line() == 0 ? "" : fmt::format(", here and on line {}", first->second));
    }
  }

  // False if one of them leaves the row out.
  bool heed_remarks(RowReader& row) const {
    const auto [first, last] = table_->remarks.equal_range(row.line());
    for (const auto& [line, remark] : std::ranges::subrange(first, last)) {
      if (remark.says_sliced) {
        row.warn(
            fmt::format(
                "shared or sliced GPUs, so left out (if the count is of whole ones, remove the remark {})",
                remark.place),
            remark.quoted);
        return false;
      }
      row.warn(fmt::format("a remark {} that was not acted on", remark.place), remark.quoted);
    }
    return true;
  }

  void add(RowReader row) {
    row.stand_for(rough_count(row));
    if (!hints_at_gpus(row)) {
      without_gpus_.push_back(row);
      return row.warn("no GPUs, so left out");
    }
    if (!is_in_fleet(row) || !heed_remarks(row)) return;
    const std::vector<std::string> nodes = names(row);
    const auto hardware = read_hardware(row, std::max<std::size_t>(nodes.size(), 1));
    if (!hardware) return;
    Machine machine{.hardware = *hardware,
                    .region = place(row, Property::region),
                    .zone = place(row, Property::zone),
                    .island = place(row, Property::island),
                    .site = to_lower(row[Property::site].substr(0, kLongestNodeName)),
                    .room = to_lower(row[Property::room].substr(0, kLongestNodeName))};
    if (row.has(Property::island) && row[Property::island].empty())
      row.warn("no island, so grouped by hardware alone");
    check_listed_once(row, nodes);
    if (nodes.empty()) return;
    const auto reached_at = addresses(row, nodes.size());
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      machine.name = nodes[index];
      if (!reached_at.empty()) machine.address = reached_at[index];
      machines_.push_back(machine);
    }
  }

  const Table* table_;
  Columns columns_;
  Findings* findings_;
  std::vector<Machine> machines_;
  std::vector<RowReader> without_gpus_;
  std::size_t named_ = 0;
  std::size_t room_to_count_ = kMostNodes;
  std::unordered_map<std::string, int> lines_;              // by each node's name, in lower case
  std::unordered_map<std::string, std::string> spellings_;  // the first text behind each slug
  std::unordered_set<std::string> addresses_;
  std::map<std::string, std::vector<std::string>> unsure_;  // by what comes before the last dash
};

}  // namespace

std::vector<Machine> read_machines(const Table& table, Findings& findings) {
  return MachineReader(table, findings).read();
}

}  // namespace berth::fleet
