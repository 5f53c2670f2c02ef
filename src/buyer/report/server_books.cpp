#include "buyer/report/server_books.h"

#include <algorithm>
#include <map>
#include <set>

#include "api/session.h"
#include "client/api_client.h"

namespace berth::buyer {
namespace {

ReportEntry entry_for(const api::Reservation& it, Time month, Figures figures) {
  const std::string type = it.pods ? it.pods->shape.accelerator : it.instance_type;
  return {month, it.account_id, it.account_name.value_or(""), it.id, type, it.tags, true, std::move(figures)};
}

// Prepaid time that was given back and not refunded is idle cost, with no hours.
Figures billed_figures(const api::BillRow& row) {
  Figures figures{.used = {{row.used_gpu_hours}, {row.reserved_use.value_or(MoneySum())}},
                  .idle = {{row.idle_gpu_hours}, {row.idle + row.prepaid_idle}}};
  if (!row.reserved_use) {
    // A server as old as that may have no hours on its bill either.
    figures.used.cost.complete = figures.used.gpu_hours.complete = figures.idle.gpu_hours.complete = false;
    figures.why_unknown.insert("the server is too old to say what was used");
  }
  figures.committed = figures.used + figures.idle;
  return figures;
}

// What it costs even if nothing runs in it.
Figure<MoneySum> owed_for(const api::Reservation& it, Span span) {
  std::vector<Prepayment> payments;
  for (std::size_t i = 0; i < it.instalments.size(); ++i) {
    const Time until = i + 1 < it.instalments.size() ? it.instalments[i + 1].due : it.end.value_or(kForever);
    payments.push_back({{it.instalments[i].due, until}, it.instalments[i].amount});
  }
  // A subscription has both, and its months are worth their instalments.
  if (payments.empty()) {
    for (const api::Period& period : it.periods) payments.push_back({{period.start, period.end}, period.fee});
  }
  if (!payments.empty()) return share_of(payments, span);
  MoneySum owed;
  for (const api::Lot& lot : it.rates)
    owed += MoneySum::scaled(lot.idle_rate, lot.count * span.length().count(), kHour.count());
  return {owed, !it.rates.empty()};
}

Figures upcoming_figures(const api::Reservation& it, Span within) {
  const Span span = within.intersect({it.start, it.end.value_or(kForever)});
  if (span.empty() || it.finished_at) return {};
  const Worth worth{{it.gpus * hours_in(span)}, owed_for(it, span)};
  Figures figures{.committed = worth, .upcoming = worth};
  if (!figures.is_complete()) figures.why_unknown.insert("the server does not say what it will cost");
  return figures;
}

// What the accounts that were asked have between them.
struct AskedAccounts {
  std::set<std::string> ids;
  std::map<std::string, const api::Reservation*> owned;  // by id
};

// In a capacity reservation, a guest's hours are on the guest's bill alone.
Figures unbilled_figures(const api::Reservation& it, Span passed, const AskedAccounts& asked) {
  const bool was_held = passed.overlaps({it.start, it.finished_at.value_or(kForever)});
  const auto is_asked = [&](const std::string& guest) { return asked.ids.contains(guest); };
  if (it.form != api::Form::reservations || !was_held || std::ranges::all_of(it.shared_with, is_asked))
    return {};
  return {.committed = Worth::unknown(),
          .used = Worth::unknown(),
          .why_unknown = {"a guest's use is on the guest's bill; ask that account too"}};
}

void add_month(const ServerBooks& books, const api::Bill& bill, Span month, const AskedAccounts& asked,
               const ReportQuery& query, Report& report) {
  const auto add = [&](const api::Reservation& it, Figures figures) {
    const bool is_wanted = !query.gpu_only || it.gpus > 0 || figures.committed.gpu_hours.known > 0;
    if (is_wanted && query.covers(it.region) && !figures.is_nothing())
      report.entries.push_back(entry_for(it, month.start, std::move(figures)));
  };
  for (const api::BillRow& row : bill.rows) {
    if (!row.key) continue;  // on-demand and interruptible work is no commitment
    const auto known = asked.owned.find(*row.key);
    if (known != asked.owned.end()) {
      add(*known->second, billed_figures(row));
    } else if (query.regions.empty()) {
      // It is a guest in a reservation whose owner was not asked.
      report.entries.push_back(
          {month.start, books.account_id, books.account_name, row.key, {}, {}, false, billed_figures(row)});
    } else if (!billed_figures(row).is_nothing()) {
      ReportEntry& entry = report.entries.emplace_back(
          unseen_entry(month, bill.as_of, "the bill does not say in which region it was a guest"));
      entry.reservation = row.key;
    }
  }
  for (const api::Reservation& it : books.reservations) {
    add(it, upcoming_figures(it, month.intersect({bill.as_of, kForever})));
    if (!query.all_accounts) add(it, unbilled_figures(it, month.intersect({Time{}, bill.as_of}), asked));
  }
}

}  // namespace

Outcome<ServerBooks> read_server_books(const KnownAccount& account, const ReportQuery& query) {
  const client::ApiClient server(account.client);
  const api::Whoami caller = BERTH_TRY(server.call(api::kWhoami));
  ServerBooks books{caller.account_id, caller.account_name};
  // One answer covers every region. This only finds those that are misspelt.
  books.regions = BERTH_TRY(client::for_each_region(account.client, query.regions,
                                                    [](const client::Region&) { return Outcome<>(); }));
  books.reservations =
      BERTH_TRY(server.list(api::kListReservations, {.history = true, .all_accounts = query.all_accounts}));
  std::erase_if(books.reservations, [&](const api::Reservation& it) {
    return !query.all_accounts && it.account_id != caller.account_id;
  });
  for (const Span month : query.months) {
    books.bills.push_back(BERTH_TRY(server.call(
        api::kGetBill,
        {.month = month_name(month.start), .by = "reservation", .all_accounts = query.all_accounts})));
  }
  return books;
}

void add_server_entries(std::span<const ServerBooks> accounts, const ReportQuery& query, Report& report) {
  if (accounts.empty()) return;
  AskedAccounts asked;
  for (const ServerBooks& books : accounts) {
    asked.ids.insert(books.account_id);
    for (const api::Reservation& it : books.reservations) asked.owned.emplace(it.id, &it);
  }
  for (const ServerBooks& books : accounts) {
    for (std::size_t i = 0; i < query.months.size(); ++i)
      add_month(books, books.bills[i], query.months[i], asked, query, report);
  }
  report.notes.push_back(
      fmt::format("On a Berth server, use is as of {}.", format_time(accounts.front().bills.front().as_of)));
}

}  // namespace berth::buyer
