#include "fleet/import/foreign.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "fleet/import/records.h"

namespace berth::fleet {
namespace {

struct ForeignFormat {
  std::string_view marks;  // any one of them, parted by commas; "\n" stands for the start of a line
  std::string_view name;
  std::string_view remedy;
};

constexpr std::string_view kByKubectl = "import the output of 'kubectl get nodes -o json'";
constexpr std::string_view kBySheet =
    "copy the table as it is displayed into a spreadsheet, and save that as CSV";
constexpr std::string_view kByHand =
    "make a CSV with the columns name, gpus and model, and a row for each node";

// The surest first. Runs of spaces count as one, and a line's first spaces as none.
constexpr auto kForeignFormats = std::to_array<ForeignFormat>({
    {"\n%pdf-", "a PDF", kBySheet},
    {"\n{\\rtf", "rich text", kBySheet},
    {"<table,<html,<!doctype html", "HTML", kBySheet},
    {"\n<", "XML", kByHand},
    {"\n{|", "MediaWiki's markup", kBySheet},
    {"\n||,\n^ ,\n|===,\n.. list-table::", "a wiki's markup", kBySheet},
    {"\\begin{tabular", "LaTeX", kBySheet},
    {"\"apiversion\":", "JSON with other text before it", "remove the lines above the first '{'"},
    {"\nname status roles", "kubectl's table of nodes", kByKubectl},
    {"\ncreationtimestamp:,\nallocatable:", "the output of 'kubectl describe'", kByKubectl},
    {"nvidia-smi ,\ngpu 0: ,memory.total [mib]", "nvidia-smi's list of one node's GPUs", kByHand},
    {"\nresources_available.,\nntype = ", "the output of pbsnodes", kByHand},
    {"ansible_host,\nall:\n,:children],:vars]", "an Ansible inventory", kByHand},
    {"\nislands:", "a fleet file", "'berth fleet check' and 'berth serve' take it as it is"},
    {"│", "a table with drawn borders", "replace each │ with |, and remove the lines of ─"},
    {":\n- ,\n- name: ,\n- hostname: ", "YAML that is not kubectl's", kByHand},
    {"\n[", "an INI file", kByHand},
});

}  // namespace

std::optional<std::string> explain_foreign_format(std::string_view text) {
  std::string start = "\n";
  for (const char letter : to_lower(text.substr(0, kLongestHeader))) {
    if (letter != ' ' || (start.back() != ' ' && start.back() != '\n')) start += letter;
  }
  const auto is_there = [&](std::string_view mark) { return start.find(mark) != std::string::npos; };
  for (const auto& [marks, name, remedy] : kForeignFormats) {
    if (std::ranges::any_of(split(marks, ','), is_there)) {
      return fmt::format("this looks like {}, which is not read as an inventory; {}", name, remedy);
    }
  }
  return std::nullopt;
}

}  // namespace berth::fleet
