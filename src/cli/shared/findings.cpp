#include "cli/shared/findings.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"

namespace berth::cli {

Exit report_findings(const Arguments& arguments, const std::vector<controllers::Finding>& findings) {
  using controllers::Finding;
  constexpr std::array kLevels{"blocker", "warning", "note"};
  json::Array records;
  for (const Finding& finding : findings) {
    records.push_back(json::Object{{"level", kLevels.at(static_cast<std::size_t>(finding.level))},
                                   {"subject", finding.subject},
                                   {"message", finding.message}});
  }
  print_records(output_format(arguments), records, {.table = {{"level"}, {"subject"}, {"message"}}});
  const auto blockers = std::ranges::count(findings, Finding::Level::blocker, &Finding::level);
  return blockers == 0 ? Exit::done
                       : stop(Exit::failed, count_of(blockers, "blocker") + " to fix before fencing");
}

}  // namespace berth::cli
