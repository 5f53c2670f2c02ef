#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/core/text.h"
#include "fleet/import/slurm/formats.h"
#include "fleet/import/slurm/gres.h"
#include "fleet/import/slurm/node_list.h"
#include "fleet/import/words.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

constexpr std::string_view kSinfoAdvice = "import the output of: sinfo -a -N -o '%N|%G|%c|%m|%T'";
constexpr std::size_t kMostSinfoColumns = 128;

// A cell of a line. Its place matters only between spaces.
struct SinfoCell {
  std::string text;
  std::size_t start = 0;
};

std::vector<SinfoCell> sinfo_cells(std::string_view line, char delimiter) {
  std::vector<SinfoCell> cells;
  if (delimiter != ' ') {
    RecordReader reader(line, delimiter, 0);
    const auto row = reader.next();
    if (!row) return cells;
    for (const std::string& text : row->cells) cells.push_back({text});
    return cells;
  }
  for (std::size_t at = line.find_first_not_of(" \t");
       at < line.size() && cells.size() < kMostSinfoColumns;) {
    const std::size_t end = std::min(line.find_first_of(" \t", at), line.size());
    cells.push_back({std::string(line.substr(at, end - at)), at});
    at = line.find_first_not_of(" \t", end);
  }
  return cells;
}

struct SinfoHeader {
  int line = 0;
  char delimiter = ' ';
  std::size_t length = 0;  // with the spaces that pad its last column
  std::vector<SinfoCell> cells;
  std::map<std::string, std::size_t> columns;  // the first with each slurm_key()

  bool has(const std::string& key) const { return columns.contains(key); }
  bool has_names() const { return has("nodename") || has("nodehostname"); }
  std::size_t names() const { return columns.at(has("nodename") ? "nodename" : "nodehostname"); }
};

// Takes lines off `text`, up to and with the header, which may lack what is needed.
std::optional<SinfoHeader> take_sinfo_header(std::string_view& text) {
  for (int number = 1; number <= kMostTitleLines && !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (line.size() > kLongestHeader || has_word(line, "gpu* accel*")) continue;
    const std::size_t mark = line.find_first_of("|;,\t");
    SinfoHeader header{number, mark == std::string_view::npos ? ' ' : line[mark], line.size()};
    header.cells = sinfo_cells(line, header.delimiter);
    for (std::size_t index = 0; index < header.cells.size(); ++index) {
      header.columns.emplace(slurm_key(header.cells[index].text), index);
    }
    if (header.has_names() && has_word(line, "nodelist hostnames")) {
      const bool is_by_node = header.has("nodes") && header.has("state");
      if (header.has("gres") || (header.has("partition") && (is_by_node || header.has("timelimit"))))
        return header;
    } else if (line.starts_with("PARTITION ") && header.has("gres")) {
      return header;
    }
  }
  return std::nullopt;
}

class SinfoReader {
 public:
  SinfoReader(SinfoHeader header, const Mappings& mappings, Findings& findings)
      : header_(std::move(header)), nodes_(mappings, findings), findings_(&findings) {
    if (header_.has("nodes")) nodes_.count_as_read(header_.cells[header_.columns.at("nodes")].text);
    for (const auto& [key, index] : header_.columns) {
      if (!key.empty() && nodes_.reads(header_.cells[index].text)) wanted_.emplace(key, index);
    }
  }

  void read(std::string_view line, int number) {
    if (says_nothing({.cells = {replaced(line, std::string(1, header_.delimiter), "")}})) return;
    if (line.starts_with("CLUSTER: ")) {
      findings_->refuse(
          {number,
           "another cluster begins here, and its nodes may have the same names; import one at a time"});
    } else if (const auto added = add(line, number); !added) {
      findings_->refuse({number, fmt::format("{}; {}", added.error().message, kSinfoAdvice)});
    }
  }

  // Nodes that are on the same lines, one for each of their partitions, are described together.
  Table table() {
    std::map<std::vector<std::size_t>, std::vector<std::string>> names_by_rows;
    for (const std::string& name : names_) names_by_rows[rows_of_.at(name)].push_back(name);
    for (auto& [rows, names] : names_by_rows) {
      SlurmGroup group{.origin = {rows_[rows.front()].first}, .names = std::move(names)};
      for (const auto& [key, index] : wanted_) group.fields[key] = merge(group, key, rows);
      nodes_.add(std::move(group));
    }
    return nodes_.table("sinfo");
  }

 private:
  // One for each heading.
  Result<std::vector<SinfoCell>> cells(std::string_view line) const {
    auto found = sinfo_cells(line, header_.delimiter);
    const std::size_t wanted = header_.cells.size();
    if (header_.delimiter != ' ') {
      if (found.size() < wanted) found.resize(wanted);
    } else if (found.size() > wanted && slurm_key(header_.cells.back().text) == "reason") {
      found[wanted - 1].text = trim(line.substr(found[wanted - 1].start));
      found.resize(wanted);
    } else if (found.size() + 1 == wanted && line.find("gpu:") == std::string_view::npos) {
      // A partition with no nodes has a blank for their names.
      found.insert(found.begin() + static_cast<std::ptrdiff_t>(header_.names()), SinfoCell{});
    }
    if (found.size() == wanted) return found;
    return fail("it has {} under {}, so some run together or hold the separator",
                count_of(std::ssize(found), "value"), count_of(std::ssize(header_.cells), "heading"));
  }

  // sinfo cuts a value to its column's width, and leaves no sign of it.
  bool fills_column(const SinfoCell& cell, std::size_t index) const {
    const SinfoCell& heading = header_.cells[index];
    if (header_.delimiter != ' ' || cell.start != heading.start || cell.text.size() <= heading.text.size())
      return false;
    const std::size_t end =
        index + 1 < header_.cells.size() ? header_.cells[index + 1].start - 1 : header_.length;
    return cell.start + cell.text.size() == end;
  }

  Result<> add(std::string_view line, int number) {
    const auto row = BERTH_TRY(cells(line));
    const std::string& list = row[header_.names()].text;
    const std::string& gres = row[header_.columns.at("gres")].text;
    const bool is_header_again = list == header_.cells[header_.names()].text;
    if (is_header_again || (list.empty() && is_nothing(gres))) return {};
    if (const auto parsed = parse_gres(gres); gres.empty() || (parsed && parsed->lacks_count)) {
      return fail("under GRES, {} is cut off", quote(gres));
    }
    const auto names = BERTH_TRY(nodes_.expand(list));
    if (header_.has("nodes") && parse_integer(row[header_.columns.at("nodes")].text) != std::ssize(names)) {
      return fail("{} is not as many nodes as NODES says, so it is cut off", quote(list));
    }
    for (const std::size_t index : {header_.names(), header_.columns.at("gres")}) {
      if (!fills_column(row[index], index) || row[index].text.ends_with(']') || is_nothing(gres)) continue;
      findings_->warn_of(
          list,
          fmt::format("a value that fills its column and may be cut off (to be sure, {})", kSinfoAdvice),
          quote(row[index].text), names.size());
    }
    for (const std::string& name : names) {
      std::vector<std::size_t>& rows = rows_of_[name];
      if (rows.empty()) names_.push_back(name);
      rows.push_back(rows_.size());
    }
    SlurmFields& fields = rows_.emplace_back(number, SlurmFields{}).second;
    for (const auto& [key, index] : wanted_) fields[key] = row[index].text;
    return {};
  }

  std::string merge(const SlurmGroup& group, const std::string& key, const std::vector<std::size_t>& rows) {
    if (key == "nodename") return {};
    std::set<std::string_view> values;
    for (const std::size_t row : rows) {
      const std::string_view value = rows_[row].second.at(key);
      // '*' marks the default partition.
      values.insert(key == "partition" && value.ends_with('*') ? value.substr(0, value.size() - 1) : value);
    }
    if (key == "cpus" || key == "realmemory")
      return amount(group, values, is_nothing(rows_[rows.front()].second.at("gres")));
    if (key == "gres" && values.size() > 1) {
      findings_->refuse(group.origin.fault(fmt::format(
          "{} is listed with both {} and {}, so its name may be cut off; {}", quote(group.names.front()),
          quote(*values.begin()), quote(*values.rbegin()), kSinfoAdvice)));
      return std::string(*values.begin());
    }
    return join({values.begin(), values.end()}, ",");
  }

  // "64+" is the least among the nodes on its line, so an exact figure or a higher one says more.
  std::string amount(const SlurmGroup& group, const std::set<std::string_view>& values, bool is_left_out) {
    const auto number = [](std::string_view value) {
      // Allocated, idle, other and all.
      if (std::ranges::count(value, '/') == 3) value.remove_prefix(value.rfind('/') + 1);
      if (value.ends_with('+')) value.remove_suffix(1);
      return value;
    };
    const std::string_view best = std::ranges::max(values, {}, [&](std::string_view value) {
      return std::pair(!value.ends_with('+'), parse_integer(number(value)));
    });
    if (best.ends_with('+') && !is_left_out) {
      findings_->warn_of(fold_hostlist(group.names),
                         "CPUs or memory that differ, so given the least (sinfo -N tells them apart)",
                         quote(best), group.names.size());
    }
    return std::string(number(best));
  }

  SinfoHeader header_;
  SlurmNodeList nodes_;
  Findings* findings_;
  std::map<std::string, std::size_t> wanted_;
  std::vector<std::pair<int, SlurmFields>> rows_;  // with their lines
  std::vector<std::string> names_;                 // in the order of the file
  std::unordered_map<std::string, std::vector<std::size_t>> rows_of_;
};

}  // namespace

bool is_slurm_json(std::string_view text) {
  const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
  return text.starts_with('{') && has(R"("meta":)") && (has(R"("Slurm":)") || has(R"("slurm":)"));
}

bool is_sinfo(std::string_view text, const Mappings& mappings) {
  const auto gpus = mappings.find(Property::gpus);
  if (gpus != mappings.end() && slurm_key(gpus->second.header) != "gres") return false;
  return take_sinfo_header(text).has_value();
}

Parsed<Table> read_sinfo(std::string_view text, const Mappings& mappings, Findings& findings) {
  auto header = take_sinfo_header(text);
  if (!header || !header->has("gres")) {
    return fault(header ? header->line : 0, "sinfo shows no GPUs unless it is asked to; {}", kSinfoAdvice);
  }
  if (!header->has_names())
    return fault(header->line, "it counts nodes but does not name them; {}", kSinfoAdvice);
  int number = header->line;
  SinfoReader reader(*std::move(header), mappings, findings);
  while (!text.empty()) reader.read(take_line(text), ++number);
  return reader.table();
}

}  // namespace berth::fleet
