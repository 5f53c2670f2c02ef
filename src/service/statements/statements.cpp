#include "service/statements/statements.h"

#include "ledger/reports/bill.h"
#include "service/storage/stored.h"

// These lists are the format on disk: only ever add to the end of one.
namespace berth::store {

BERTH_STORED_FIELDS(ledger::StatementLine, it.resource, it.instance_type, it.user, it.kind, it.description,
                    it.gpu_seconds, it.amount);
BERTH_STORED_FIELDS(service::StatementSummary, it.number, it.month, it.account, it.account_name, it.closed_at,
                    it.gpu_seconds, it.total);
BERTH_STORED_FIELDS(service::ClosingProgress, it.month, it.last_account, it.last_number, it.earlier_charges);

}  // namespace berth::store

namespace berth::service {
namespace {

constexpr std::string_view kStatements = "statement";                 // summaries, by number
constexpr std::string_view kAccountStatements = "account-statement";  // the same, by account and month
constexpr std::string_view kStatementLines = "statement-lines";       // by number
constexpr std::string_view kClosingProgress = "statements";           // one of the server's

std::string statement_name(const std::string& account, Time month) {
  return account + "/" + ledger::name_of_month(month);
}

template <typename T>
std::optional<T> read_statement_document(Work& work, std::string_view kind, std::string_view name) {
  const std::optional<std::string> value = work.document(kind, name);
  return value ? std::optional(decode_document<T>(*value)) : std::nullopt;
}

}  // namespace

ClosingProgress closing_progress(Work& work) {
  const Time founded = work.state().get<ledger::Account>(work.operator_account()).created_at;
  return read_statement_document<ClosingProgress>(work, kServer, kClosingProgress)
      .value_or(ClosingProgress{.month = ledger::month_of(founded).start});
}

void save_progress(Work& work, const ClosingProgress& progress) {
  work.put_document(kServer, kClosingProgress, store::encode(progress));
}

Statement draft_statement(const ledger::Account& account, Time month, const ledger::StatementLines& lines) {
  Statement draft{{.month = month, .account = account.id, .account_name = account.name}, lines.lines()};
  for (const ledger::StatementLine& line : draft.lines) {
    draft.summary.gpu_seconds += line.gpu_seconds;
    draft.summary.total += line.amount;
  }
  return draft;
}

void save_statement(Work& work, const Statement& statement) {
  const std::string number = std::to_string(statement.summary.number);
  const std::string summary = store::encode(statement.summary);
  work.put_document(kStatementLines, number, store::encode(statement.lines));
  work.put_document(kStatements, number, summary);
  work.put_document(kAccountStatements, statement_name(statement.summary.account, statement.summary.month),
                    summary);
}

std::optional<StatementSummary> find_statement(Work& work, std::int64_t number) {
  return read_statement_document<StatementSummary>(work, kStatements, std::to_string(number));
}

std::optional<StatementSummary> find_statement(Work& work, const std::string& account, Time month) {
  return read_statement_document<StatementSummary>(work, kAccountStatements, statement_name(account, month));
}

std::vector<StatementSummary> statements_of(Work& work, const std::string& account) {
  std::vector<StatementSummary> summaries;
  for (const std::string& value : work.documents(kAccountStatements, account + "/"))
    summaries.push_back(decode_document<StatementSummary>(value));
  return summaries;
}

Statement with_lines(Work& work, StatementSummary summary) {
  auto lines = read_statement_document<std::vector<ledger::StatementLine>>(work, kStatementLines,
                                                                           std::to_string(summary.number));
  if (!lines) {
    invariant(work.failed_read().has_value(), "a closed statement has its lines");
    return {};
  }
  return {std::move(summary), *std::move(lines)};
}

}  // namespace berth::service
