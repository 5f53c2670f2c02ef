#include "service/statements/statements.h"

#include <algorithm>
#include <limits>

#include "api/statements.h"
#include "base/core/csv.h"
#include "base/core/gpu_hours.h"
#include "base/core/text.h"
#include "ledger/model/names.h"
#include "server/rest/charge_report.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using service::Statement;
using service::StatementSummary;
using ListedStatement = Item<api::StatementSummary>;

// A longer statement is not written out on the writer.
constexpr std::size_t kShortStatement = 200;

ListedStatement listed(const StatementSummary& it) {
  return {{it.number, ledger::name_of_month(it.month), it.account, it.account_name, it.closed_at,
           in_hours(it.gpu_seconds), it.total},
          static_cast<ledger::Serial>(it.number)};
}

// Numbers follow the months, so a binary search finds it.
std::int64_t last_statement_before(Work& work, Time month) {
  std::int64_t low = 0;
  for (std::int64_t high = service::closing_progress(work).last_number; low < high;) {
    const std::int64_t middle = (low + high + 1) / 2;
    const auto found = service::find_statement(work, middle);
    if (found && found->month < month) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

PageOf<api::StatementSummary> list_statements(const Exchange& exchange, const api::StatementQuery& query,
                                              Reader& reader) {
  const ChargeScope scope =
      BERTH_TRY(chosen_scope(exchange, reader, {query.account, query.all_accounts}, query.month));
  const store::Page page = BERTH_TRY(chosen_page(query));
  auto last = static_cast<std::int64_t>(page.after);
  const auto of_account = [&](Work& work, Turn<ListedStatement>& turn) -> ApiResult<> {
    for (const StatementSummary& summary : service::statements_of(work, scope.account)) {
      if (summary.number > last && scope.starting_in.contains(summary.month)) turn.give(listed(summary));
    }
    return {};
  };
  if (!scope.account.empty()) return read_page<api::StatementSummary>(reader, page, of_account);

  last = BERTH_TRY(reader.look([&](Work& work) -> ApiResult<std::int64_t> {
    return std::max(last, last_statement_before(work, scope.starting_in.start));
  }));
  const auto of_all = [&](Work& work, Turn<ListedStatement>& turn) -> ApiResult<> {
    for (; last < std::numeric_limits<std::int64_t>::max() && turn.has_time(); ++last) {
      const auto summary = service::find_statement(work, last + 1);
      if (!summary || !scope.starting_in.contains(summary->month)) break;
      turn.give(listed(*summary));
    }
    return {};
  };
  return read_page<api::StatementSummary>(reader, page, of_all);
}

ApiResult<Statement> numbered_statement(const Exchange& exchange, const api::StatementChoice& choice,
                                        Work& work, std::int64_t number) {
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state(), {choice.account}));
  const auto summary = service::find_statement(work, number);
  if (!summary ||
      !(choice.account ? summary->account == account : exchange.principal.reaches(summary->account)))
    return not_found("statement", std::to_string(number));
  return service::with_lines(work, *summary);
}

// Nothing if it is still open.
ApiResult<std::optional<Statement>> closed_statement(Work& work, const ledger::Account& account, Time month) {
  if (const auto summary = service::find_statement(work, account.id, month))
    return std::optional(service::with_lines(work, *summary));
  const std::string name = ledger::name_of_month(month);
  if (month > work.state().now()) return refuse(404, "NotFound", "The month {} has not begun.", name);
  if (month >= service::closing_progress(work).month) return std::optional<Statement>();
  return refuse(404, "NotFound", "Account {} has no statement for {}, since nothing was charged or used.",
                account.name, name);
}

ApiResult<Statement> monthly_statement(const Exchange& exchange, const api::StatementChoice& choice,
                                       Reader& reader, Span month) {
  ledger::Account account;
  auto closed = BERTH_TRY(reader.look([&](Work& work) -> ApiResult<std::optional<Statement>> {
    account = work.state().get<ledger::Account>(
        BERTH_TRY(chosen_account(exchange, work.state(), {choice.account})));
    return closed_statement(work, account, month.start);
  }));
  if (closed) return *std::move(closed);
  ledger::StatementLines lines;
  BERTH_TRY(scan_charges(reader, {account.id, month}, [&](const BilledCharge& billed) {
    lines.add(billed.charge);
    return true;
  }));
  return service::draft_statement(account, month.start, lines);
}

ApiResult<Statement> chosen_statement(const Exchange& exchange, const api::StatementChoice& choice,
                                      Reader& reader) {
  const std::string& wanted = exchange.in.path("statement");
  if (const std::optional<std::int64_t> number = parse_integer(wanted))
    return reader.look([&](Work& work) { return numbered_statement(exchange, choice, work, *number); });
  if (const ApiResult<Span> month = chosen_month(wanted))
    return monthly_statement(exchange, choice, reader, *month);
  return invalid(
      fmt::format("Name a statement by its number, or by a month like 2027-01, not {}.", quote(wanted)));
}

ApiResult<api::Statement> get_statement(const Exchange& exchange, const api::StatementChoice& choice,
                                        Reader& reader) {
  const auto [summary, lines] = BERTH_TRY(chosen_statement(exchange, choice, reader));
  if (lines.size() > kShortStatement) BERTH_TRY(reader.leave_writer());
  api::Statement seen{.month = ledger::name_of_month(summary.month),
                      .account_id = summary.account,
                      .account_name = summary.account_name,
                      .gpu_hours = in_hours(summary.gpu_seconds),
                      .total = summary.total};
  if (summary.number != 0) {
    seen.number = summary.number;
    seen.closed_at = summary.closed_at;
  }
  for (const ledger::StatementLine& line : lines) {
    seen.lines.push_back({unless_empty(line.resource), unless_empty(line.instance_type),
                          unless_empty(line.user), std::string(ledger::name_of(line.kind)), line.description,
                          in_hours(line.gpu_seconds), line.amount});
  }
  return seen;
}

std::string statement_csv(const api::Statement& statement) {
  std::string csv =
      "statement,month,account_id,account_name,resource,instance_type,user,kind,description,gpu_hours,"
      "amount\n";
  const std::string heading =
      fmt::format("{},{},{},{}", statement.number ? std::to_string(*statement.number) : "draft",
                  statement.month, statement.account_id, csv_text(statement.account_name));
  for (const api::StatementLine& line : statement.lines) {
    csv += fmt::format("{},{},{},{},{},{},{:.6f},{}\n", heading, csv_text(line.resource.value_or("")),
                       csv_text(line.instance_type.value_or("")), csv_text(line.user.value_or("")), line.kind,
                       csv_text(line.description), line.gpu_hours, line.amount.text());
  }
  return csv;
}

void get_statement_csv(const ExchangePtr& exchange, const api::StatementChoice& choice) {
  exchange->read([exchange, choice](Reader& reader) -> ApiResult<service::Reply> {
    return service::Reply{200, "text/csv; charset=utf-8",
                          statement_csv(BERTH_TRY(get_statement(*exchange, choice, reader)))};
  });
}

}  // namespace

Routes statement_routes() {
  return {
      route<api::kListStatements, list_statements>(Permission::account),
      route<api::kGetStatement, get_statement>(Permission::account),
      route<api::kGetStatementCsv, get_statement_csv>(Permission::account),
  };
}

}  // namespace berth::server::rest
