#pragma once

// One way to talk to SQLite and to PostgreSQL. Each call takes one statement, whose parameters are $1, $2...
// Statements are prepared once and kept, so their text must never hold a value.

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/core/result.h"

namespace berth::sql {

struct Blob {
  std::string_view bytes;
};

// Text must be UTF-8 without NULs, or PostgreSQL refuses it. Views need only outlast the call.
using Value = std::variant<std::int64_t, std::string_view, Blob>;
using Values = std::vector<Value>;

// Valid until the visitor returns. Columns count from 0; NULL reads as zero or empty.
class Row {
 public:
  virtual std::int64_t integer(int column) const = 0;
  virtual std::string_view bytes(int column) const = 0;  // of text or a blob

 protected:
  ~Row() = default;
};

// Must not use the connection. An error ends the query, and is its result.
using RowVisitor = std::function<Result<>(const Row&)>;

enum class Engine : std::uint8_t { sqlite, postgres };

// One thread at a time. Closing it rolls back an open transaction. After an error within one, do not
// commit: some of it may have been undone.
class Connection {
 public:
  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  virtual Engine engine() const = 0;

  // Rows are streamed, so a result may be larger than memory.
  virtual Result<> query(std::string_view statement, const Values& values, const RowVisitor& visit) = 0;

  // Within a transaction, saves a round trip: the statement may run, and fail, as part of a later call.
  virtual Result<> send(std::string_view statement, const Values& values) = 0;

  Result<> execute(std::string_view statement, const Values& values = {});

  // The first column of the last row, if there is a row.
  Result<std::optional<std::int64_t>> integer(std::string_view statement, const Values& values = {});
  Result<std::optional<std::string>> bytes(std::string_view statement, const Values& values = {});
};

using Connector = std::function<Result<std::unique_ptr<Connection>>()>;

// For a file with one writer: a write-ahead log, and a sync at every commit. A new file is private to its
// owner. `path` may also be ":memory:" or a file: URI.
Result<std::unique_ptr<Connection>> open_sqlite(const std::string& path);

// For a file that several processes write: a rollback journal. Before SQLite 3.51.3, a write-ahead log can
// lose a commit that races another connection's checkpoint.
Result<std::unique_ptr<Connection>> open_shared_sqlite(const std::string& path);

// Whether SQLite failed for want of room: on the disk, in a quota, or under the limit on a file's size.
bool is_disk_full(const Error& error);
Error disk_full();

// Of the hosts in a URL, the first that will do is used.
enum class Host : std::uint8_t { writable, any };

// Takes anything that libpq does. A call fails once the server has been silent for `patience`. Errors never
// repeat the URL, which may hold a password.
Result<std::unique_ptr<Connection>> open_postgres(const std::string& url, std::chrono::milliseconds patience,
                                                  Host host = Host::writable);

}  // namespace berth::sql
