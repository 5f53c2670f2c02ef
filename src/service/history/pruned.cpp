#include "service/history/pruned.h"

#include <algorithm>

#include "service/history/events.h"

namespace berth::service {
namespace {

template <typename Entry, typename Notice>
void insert_notice(const Pruned::Marks& marks, const store::Page& page, std::vector<Entry>& found,
                   Notice notice_for) {
  const auto marked = marks.find(page.account);
  if (marked == marks.end()) return;
  const Pruned::Mark& mark = marked->second;
  if (mark.serial <= page.after || mark.serial > page.through) return;
  found.insert(std::ranges::lower_bound(found, mark.serial, {}, &Entry::serial), notice_for(mark));
  if (found.size() > page.limit) found.pop_back();
}

}  // namespace

void Pruned::note(Marks& marks, const std::string& account, Mark mark) {
  for (const std::string& reader : {account, std::string()}) {
    if (Mark& last = marks[reader]; last.serial < mark.serial) last = mark;
  }
}

void Pruned::mark_gap(const store::Page& page, std::vector<ledger::Event>& found) const {
  insert_notice(events, page, found, [&](const Mark& mark) {
    return ledger::Event{.serial = mark.serial,
                         .id = fmt::format("00000000-0000-4000-8000-{:012x}", mark.serial),
                         .time = mark.time,
                         .account = page.account,
                         .source = "berth",
                         .type = std::string(kEventsPruned),
                         .detail = {{"pruned-until", format_time(mark.time)}}};
  });
}

void Pruned::mark_gap(const store::Page& page, std::vector<store::AuditEntry>& found) const {
  insert_notice(audit, page, found, [](const Mark& mark) {
    return store::AuditEntry{.serial = mark.serial,
                             .time = mark.time,
                             .action = "Pruned",
                             .detail = "entries up to this time were deleted, as --keep-audit asks"};
  });
}

}  // namespace berth::service
