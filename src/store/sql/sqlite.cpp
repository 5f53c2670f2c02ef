#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <map>

#include "store/sql/connection.h"

namespace berth::sql {
namespace {

using Settings = std::initializer_list<const char*>;

constexpr int kBusyMilliseconds = 5000;
constexpr std::string_view kDiskFull = "the disk is full, or the file may grow no further";

class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t integer(int column) const override { return sqlite3_column_int64(statement_, column); }

  std::string_view bytes(int column) const override {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

int bind(sqlite3_stmt* statement, int index, const Value& value) {
  // A null pointer would bind NULL.
  const auto data = [](std::string_view view) { return view.empty() ? "" : &view.front(); };
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *number);
  }
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    return sqlite3_bind_text64(statement, index, data(*text), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  const std::string_view bytes = std::get<Blob>(value).bytes;
  return sqlite3_bind_blob64(statement, index, data(bytes), bytes.size(), SQLITE_STATIC);
}

class Sqlite final : public Connection {
 public:
  explicit Sqlite(std::string path) : path_(std::move(path)) {}

  ~Sqlite() override {
    for (const auto& [text, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(database_);
  }

  Result<> open(Settings durability) {
    constexpr int kFlags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
    if (sqlite3_open_v2(path_.c_str(), &database_, kFlags, nullptr) != SQLITE_OK) return error();
    sqlite3_busy_timeout(database_, kBusyMilliseconds);
    BERTH_TRY(apply(durability));
    return apply({"fullfsync = ON", "cell_size_check = ON", "trusted_schema = OFF"});
  }

  Engine engine() const override { return Engine::sqlite; }

  Result<> query(std::string_view text, const Values& values, const RowVisitor& visit) override {
    errno = 0;
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement(BERTH_TRY(prepare(text)),
                                                                            sqlite3_reset);
    int index = 0;
    for (const Value& value : values) {
      if (bind(statement.get(), ++index, value) != SQLITE_OK) return error();
    }
    if (index != sqlite3_bind_parameter_count(statement.get())) return fail("too few values for {}", text);
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement.get())) == SQLITE_ROW)
      BERTH_TRY(visit(SqliteRow(statement.get())));
    if (status != SQLITE_DONE) return error();
    return {};
  }

  Result<> send(std::string_view text, const Values& values) override { return execute(text, values); }

 private:
  Result<> apply(Settings settings) {
    for (const char* setting : settings) BERTH_TRY(execute(fmt::format("PRAGMA {}", setting)));
    return {};
  }

  Result<sqlite3_stmt*> prepare(std::string_view text) {
    if (const auto kept = statements_.find(text); kept != statements_.end()) return kept->second;
    // To SQLite, $2 is a name and ?2 a position.
    std::string numbered(text);
    std::ranges::replace(numbered, '$', '?');
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v3(database_, numbered.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr) !=
        SQLITE_OK) {
      return error();
    }
    statements_.emplace(text, statement);
    return statement;
  }

  tl::unexpected<Error> error() const {
    const bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    const int code = sqlite3_errcode(database_);
    if (code == SQLITE_FULL || (no_room && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))) {
      return fail("{}: {}", path_, kDiskFull);
    }
    const bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return fail("{}{}: {}", path_, damaged ? " is damaged" : "", sqlite3_errmsg(database_));
  }

  std::string path_;
  sqlite3* database_ = nullptr;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
};

Result<std::unique_ptr<Connection>> open_with(const std::string& path, Settings durability) {
  if (path != ":memory:" && !path.starts_with("file:")) {
    // SQLite would make it readable by all. It also reports any failure better, so that is left to it.
    const int file = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) ::close(file);
  }
  auto connection = std::make_unique<Sqlite>(path);
  BERTH_TRY(connection->open(durability));
  return connection;
}

}  // namespace

Result<std::unique_ptr<Connection>> open_sqlite(const std::string& path) {
  // A booking touches a dozen pages for a few bytes each, so small pages halve the log. Smaller ones
  // overflow.
  auto opened = open_with(path, {"page_size = 2048", "journal_mode = WAL", "synchronous = FULL"});
  if (opened || !is_disk_full(opened.error())) return opened;
  // A connection that shuts others out keeps the log's index in memory, and so can read with no room at all.
  return open_with(
      path, {"locking_mode = EXCLUSIVE", "page_size = 2048", "journal_mode = WAL", "synchronous = FULL"});
}

Error disk_full() {
  return {std::string(kDiskFull)};
}

bool is_disk_full(const Error& error) {
  return error.message.ends_with(kDiskFull);
}

Result<std::unique_ptr<Connection>> open_shared_sqlite(const std::string& path) {
  // Here the commit is the journal's deletion, which only EXTRA syncs.
  return open_with(path, {"journal_mode = DELETE", "synchronous = EXTRA"});
}

}  // namespace berth::sql
