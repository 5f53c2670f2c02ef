#include <algorithm>

#include "base/core/text.h"
#include "fleet/import/slurm/formats.h"
#include "fleet/import/slurm/node_list.h"
#include "fleet/import/words.h"
#include "fleet/scontrol.h"

namespace berth::fleet {
namespace {

constexpr std::string_view kNodeKey = "NodeName=";

// As scontrol printed it, though it was pasted under a prompt or indented. Lines keep their numbers.
std::string as_printed(std::string_view text) {
  std::string printed;
  std::size_t indent = std::string_view::npos;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const std::size_t own = std::min(line.find_first_not_of(" \t"), line.size());
    if (indent == std::string_view::npos && line.substr(own).starts_with(kNodeKey)) indent = own;
    if (indent != std::string_view::npos) printed += line.substr(std::min(indent, own));
    printed += '\n';
  }
  return printed;
}

Result<> add_record(SlurmNodeList& nodes, const ScontrolRecord& record, int line) {
  if (!record.has("Gres")) return fail("{} has no Gres; is the output cut short?", quote(record.name()));
  SlurmGroup group{.origin = {line}};
  group.names = BERTH_TRY(nodes.expand(record.name()));
  for (const auto& [key, value] : record.fields) {
    if (nodes.reads(key)) group.fields[slurm_key(key)] = BERTH_TRY(record.get(key));
  }
  nodes.add(std::move(group));
  return {};
}

}  // namespace

bool is_scontrol_nodes(std::string_view text) {
  if (text.find(kNodeKey) == std::string_view::npos) return false;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const std::string_view settings = line.substr(0, line.find('#'));
    // slurm.conf has neither.
    if (settings.find(" CPUTot=") != std::string_view::npos ||
        settings.find(" Arch=") != std::string_view::npos) {
      return !first_key(line).empty();
    }
  }
  return false;
}

Parsed<Table> read_scontrol_nodes(std::string_view text, const Mappings& mappings, Findings& findings) {
  const std::string printed = as_printed(text);
  const auto records = read_scontrol(printed, "NodeName");
  if (!records) return fault(0, "{}", records.error().message);
  SlurmNodeList nodes(mappings, findings);
  for (const ScontrolRecord& record : *records) {
    const int line = static_cast<int>(record.line);
    if (const auto added = add_record(nodes, record, line); !added)
      findings.refuse({line, added.error().message});
  }
  return nodes.table("scontrol");
}

}  // namespace berth::fleet
