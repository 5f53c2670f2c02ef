#include "store/schema.h"

#include <array>
#include <vector>

#include "store/rows.h"

namespace berth::store {
namespace {

struct Migration {
  std::vector<std::string_view> statements;
  bool rewrites_records = false;  // with upgrade_record_row(), after the statements
};

// Migration N turns format N - 1 into format N. Never change one that has been released: add another.
// {key} is an integer primary key, {blob} holds bytes, and {clustered} keeps rows in their key's order.
Migration format_1() {
  return {{
      "CREATE TABLE format (version BIGINT NOT NULL)",
      "INSERT INTO format VALUES (0)",
      "CREATE TABLE epoch (number BIGINT CONSTRAINT another_writer_took_over CHECK (number IS NOT NULL))",
      "INSERT INTO epoch VALUES (0)",
      "CREATE TABLE lease (holder TEXT NOT NULL, url TEXT NOT NULL, expires_ms BIGINT NOT NULL)",
      "INSERT INTO lease VALUES ('', '', 0)",
      "CREATE TABLE head (id {key}, body {blob} NOT NULL)",
      "CREATE TABLE fleet (id {key}, body {blob} NOT NULL)",

      // Ids are random. Ordering by serial puts a batch's new rows on one page.
      // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): the long ones take two lines.
      "CREATE TABLE records (kind TEXT, serial BIGINT, id TEXT, body {blob} NOT NULL, "
      "PRIMARY KEY (kind, serial, id)) {clustered}",

      "CREATE TABLE past_records (serial {key}, kind TEXT NOT NULL, id TEXT NOT NULL, account TEXT NOT NULL, "
      "body {blob} NOT NULL)",
      "CREATE INDEX past_records_by_id ON past_records (id)",
      "CREATE INDEX past_records_by_account ON past_records (account, kind, serial)",
      "CREATE TABLE events (serial {key}, account TEXT NOT NULL, body {blob} NOT NULL)",
      "CREATE INDEX events_by_account ON events (account, serial)",
      "CREATE TABLE charges (serial {key}, account TEXT NOT NULL, starts_at BIGINT NOT NULL, "
      "body {blob} NOT NULL)",
      "CREATE INDEX charges_by_account ON charges (account, serial, starts_at)",
      "CREATE TABLE audit (serial {key}, account TEXT NOT NULL, body {blob} NOT NULL)",
      "CREATE INDEX audit_by_account ON audit (account, serial)",
      "CREATE TABLE documents (kind TEXT, name {blob}, expires_at BIGINT NOT NULL, body {blob} NOT NULL, "
      "PRIMARY KEY (kind, name))",
      "CREATE INDEX documents_by_expiry ON documents (expires_at)",
  }};
}

const std::vector<Migration>& migrations() {
  static const std::vector<Migration> all{
      format_1(),
      // Format 2: records and charges gained fields, which a reader of format 1 would take for damage.
      {},
      // Format 3: a reservation's terms, an instance's use and a node's occupant became variants.
      {.rewrites_records = true},
  };
  return all;
}

bool is_sqlite(const sql::Connection& connection) {
  return connection.engine() == sql::Engine::sqlite;
}

std::string in_dialect(std::string_view statement, bool sqlite) {
  return fmt::format(
      fmt::runtime(statement), fmt::arg("key", sqlite ? "INTEGER PRIMARY KEY" : "BIGINT PRIMARY KEY"),
      fmt::arg("blob", sqlite ? "BLOB" : "BYTEA"), fmt::arg("clustered", sqlite ? "WITHOUT ROWID" : ""));
}

// 0 for an empty database.
Result<std::int64_t> stored_format(sql::Connection& connection) {
  const char* find = is_sqlite(connection)
                         ? "SELECT 1 FROM sqlite_master WHERE name = 'format'"
                         : "SELECT 1 FROM pg_tables WHERE schemaname = 'berth' AND tablename = 'format'";
  if (!BERTH_TRY(connection.integer(find))) return 0;
  const std::int64_t version = BERTH_TRY(connection.integer("SELECT version FROM format")).value_or(0);
  if (version < 1) return fail("the database is damaged: it does not say what its format is");
  if (version > current_format()) {
    return fail(
        "the database is in format {}, and this version of Berth reads up to format {}: upgrade Berth",
        version, current_format());
  }
  return version;
}

struct RecordRow {
  std::string kind;
  std::int64_t serial = 0;
  std::string id;
  std::string body;
};

// Rewrites the rows that the selection finds, and gives the last one's serial.
Result<std::optional<std::int64_t>> rewrite_rows(sql::Connection& connection, std::string_view table,
                                                 std::string_view selection, const sql::Values& values) {
  std::vector<RecordRow> rows;
  BERTH_TRY(connection.query(fmt::format("SELECT kind, serial, id, body FROM {} {}", table, selection),
                             values, [&](const sql::Row& row) {
                               rows.push_back({std::string(row.bytes(0)), row.integer(1),
                                               std::string(row.bytes(2)), upgrade_record_row(row.bytes(3))});
                               return Result<>();
                             }));
  const std::string update =
      fmt::format("UPDATE {} SET body = $4 WHERE kind = $1 AND serial = $2 AND id = $3", table);
  for (const RecordRow& row : rows)
    BERTH_TRY(connection.send(update, {row.kind, row.serial, row.id, sql::Blob{row.body}}));
  return rows.empty() ? std::nullopt : std::optional(rows.back().serial);
}

// Live records fit in memory. History may not, and so goes a page at a time.
Result<> rewrite_records(sql::Connection& connection) {
  BERTH_TRY(rewrite_rows(connection, "records", "", {}));
  for (std::optional<std::int64_t> after = 0; after;) {
    after = BERTH_TRY(
        rewrite_rows(connection, "past_records", "WHERE serial > $1 ORDER BY serial LIMIT 1000", {*after}));
  }
  return {};
}

// One transaction, so that a kill at any point leaves the old format whole, or the new.
Result<> migrate(sql::Connection& connection) {
  const bool sqlite = is_sqlite(connection);
  BERTH_TRY(connection.execute(sqlite ? "BEGIN IMMEDIATE" : "BEGIN"));
  if (!sqlite) {
    // Replicas may start together. The number is "berth" in ASCII.
    BERTH_TRY(connection.execute("SELECT pg_advisory_xact_lock(422608532584)"));
    if (!BERTH_TRY(connection.integer("SELECT 1 FROM pg_namespace WHERE nspname = 'berth'"))) {
      BERTH_TRY(connection.execute("CREATE SCHEMA berth"));
    }
  }
  for (std::int64_t format = BERTH_TRY(stored_format(connection)); format < current_format(); ++format) {
    // First, so that a writer of the older format cannot change a row that has been read for rewriting.
    if (format > 0) BERTH_TRY(connection.execute("UPDATE epoch SET number = number + 1"));
    const Migration& migration = migrations()[static_cast<std::size_t>(format)];
    for (const std::string_view statement : migration.statements) {
      BERTH_TRY(connection.execute(in_dialect(statement, sqlite)));
    }
    if (migration.rewrites_records) BERTH_TRY(rewrite_records(connection));
    BERTH_TRY(connection.execute("UPDATE format SET version = $1", {format + 1}));
  }
  return connection.execute("COMMIT");
}

Result<std::unique_ptr<sql::Connection>> open(const sql::Connector& connector) {
  auto connection = BERTH_TRY(connector());
  if (!is_sqlite(*connection)) {
    BERTH_TRY(connection->execute("SET search_path = berth"));
    BERTH_TRY(connection->execute("SET default_transaction_isolation = 'read committed'"));
  }
  return connection;
}

}  // namespace

int current_format() {
  return static_cast<int>(migrations().size());
}

Result<std::unique_ptr<sql::Connection>> connect(const sql::Connector& connector) {
  auto connection = BERTH_TRY(open(connector));
  if (BERTH_TRY(stored_format(*connection)) < current_format()) BERTH_TRY(migrate(*connection));
  return connection;
}

Result<std::unique_ptr<sql::Connection>> connect_to_read(const sql::Connector& connector) {
  auto connection = BERTH_TRY(open(connector));
  BERTH_TRY(stored_format(*connection));
  return connection;
}

Result<bool> has_tables(sql::Connection& connection) {
  return BERTH_TRY(stored_format(connection)) > 0;
}

std::span<const Table> tables() {
  static constexpr auto kTables = std::to_array<Table>({
      {"head", "id, body", "ib"},
      {"fleet", "id, body", "ib"},
      {"records", "kind, serial, id, body", "titb"},
      {"past_records", "serial, kind, id, account, body", "itttb"},
      {"events", "serial, account, body", "itb"},
      {"charges", "serial, account, starts_at, body", "itib"},
      {"audit", "serial, account, body", "itb"},
      {"documents", "kind, name, expires_at, body", "tbib"},
  });
  return kTables;
}

}  // namespace berth::store
