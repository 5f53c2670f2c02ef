#include "store/admin.h"

#include "store/rows.h"
#include "store/schema.h"

namespace berth::store {
namespace {

sql::Values values_of(const sql::Row& row, std::string_view types) {
  sql::Values values;
  for (const char type : types) {
    const int column = static_cast<int>(values.size());
    if (type == 'i') values.emplace_back(row.integer(column));
    if (type == 't') values.emplace_back(row.bytes(column));
    if (type == 'b') values.emplace_back(sql::Blob{row.bytes(column)});
  }
  return values;
}

std::string insertion_into(const Table& table) {
  std::string parameters = "$1";
  for (std::size_t index = 2; index <= table.types.size(); ++index) parameters += fmt::format(", ${}", index);
  return fmt::format("INSERT INTO {} ({}) VALUES ({})", table.name, table.columns, parameters);
}

// Drops a copy that has this ticket, and files the ticket for the next.
Result<> make_way_for(const Document& ticket, sql::Connection& target) {
  sql::Values row{ticket.kind, sql::Blob{ticket.name}, sql::Blob{ticket.value}};
  if (BERTH_TRY(target.integer("SELECT 1 FROM documents WHERE kind = $1 AND name = $2 AND body = $3", row))) {
    for (const Table& table : tables()) BERTH_TRY(target.execute(fmt::format("DELETE FROM {}", table.name)));
  }
  row.emplace_back(ticket.expires_at.time_since_epoch().count());
  return target.execute("INSERT INTO documents (kind, name, body, expires_at) VALUES ($1, $2, $3, $4)", row);
}

}  // namespace

Result<std::unique_ptr<sql::Connection>> open_snapshot(const sql::Connector& connector) {
  auto connection = BERTH_TRY(connect_to_read(connector));
  const bool sqlite = connection->engine() == sql::Engine::sqlite;
  BERTH_TRY(connection->execute(sqlite ? "BEGIN" : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"));
  return connection;
}

Result<std::int64_t> copy_database(const sql::Connector& from, const sql::Connector& to,
                                   const std::stop_token& stop, const std::optional<Document>& ticket) {
  const auto source = BERTH_TRY(open_snapshot(from));
  if (!BERTH_TRY(has_tables(*source)) || !BERTH_TRY(source->integer("SELECT id FROM head")))
    return fail("there is no ledger to copy");
  const auto target = BERTH_TRY(connect(to));
  BERTH_TRY(target->execute("BEGIN"));
  BERTH_TRY(target->execute("UPDATE epoch SET number = number + 1"));
  if (ticket) BERTH_TRY(make_way_for(*ticket, *target));
  if (BERTH_TRY(target->integer("SELECT id FROM head"))) {
    return fail("the new database already holds a ledger; give an empty one");
  }
  std::int64_t rows = 0;
  for (const Table& table : tables()) {
    const std::string insertion = insertion_into(table);
    BERTH_TRY(source->query(fmt::format("SELECT {} FROM {}", table.columns, table.name), {},
                            [&](const sql::Row& row) -> Result<> {
                              if (stop.stop_requested()) return fail("the copy was cancelled");
                              ++rows;
                              sql::Values values = values_of(row, table.types);
                              // The copy is in the newest format, whatever the original's.
                              const int last = static_cast<int>(values.size()) - 1;
                              const bool is_record = table.name.ends_with("records");
                              const std::string body = is_record ? upgrade_record_row(row.bytes(last)) : "";
                              if (is_record) values.back() = sql::Blob{body};
                              return target->send(insertion, values);
                            }));
  }
  BERTH_TRY(target->execute("COMMIT"));
  return rows;
}

Result<> check_structure(sql::Connection& connection) {
  if (connection.engine() != sql::Engine::sqlite) return {};
  const std::string verdict = BERTH_TRY(connection.bytes("PRAGMA integrity_check(1)")).value_or("");
  if (verdict == "ok") return {};
  return fail("the database is damaged: {}", verdict.substr(verdict.rfind('\n') + 1));
}

}  // namespace berth::store
