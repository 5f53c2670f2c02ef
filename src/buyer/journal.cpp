#include "buyer/journal.h"

#include <array>

#include "base/core/text.h"
#include "base/os/environment.h"
#include "buyer/journal_records.h"

namespace berth::buyer {
namespace {

using std::chrono::milliseconds;

constexpr std::array kTables{
    "CREATE TABLE orders (name TEXT PRIMARY KEY, record TEXT NOT NULL)",
    "CREATE TABLE keeps (account TEXT, name TEXT, record TEXT NOT NULL, PRIMARY KEY (account, name))",
    "CREATE TABLE sightings (account TEXT, reservation TEXT, time INTEGER, needed INTEGER NOT NULL,"
    " surplus INTEGER NOT NULL, PRIMARY KEY (account, reservation, time))"};

std::string file_in(const std::string& folder) {
  return folder + "/journal.db";
}

}  // namespace

Result<std::string> Journal::default_folder() {
  // A relative path would give each working directory a journal of its own.
  if (const auto state = os::env("XDG_STATE_HOME")) {
    if (!state->starts_with('/'))
      return fail("XDG_STATE_HOME must be an absolute path, not {}", quote(*state));
    return *state + "/berth";
  }
  if (const auto home = os::env("HOME")) return *home + "/.local/state/berth";
  return fail("there is nowhere to keep the journal: set XDG_STATE_HOME or HOME");
}

Result<Journal> Journal::open(const std::string& folder) {
  BERTH_TRY(os::make_directories(folder + "/locks"));
  // Two processes may find the file new at once, and only one must make its tables.
  const auto opening = BERTH_TRY(os::await_lock(folder + "/locks/journal", std::chrono::minutes(1)));
  if (!opening) return fail("another process has been opening {} for a minute", file_in(folder));
  Journal journal(folder, BERTH_TRY(sql::open_shared_sqlite(file_in(folder))));
  BERTH_TRY(journal.prepare());
  return journal;
}

Result<> Journal::prepare() {
  const std::int64_t format = BERTH_TRY(database_->integer("PRAGMA user_version")).value_or(0);
  if (format >= 1 && format <= kFormat) return {};
  if (format != 0) {
    return fail("{} has journal format {}, and this berth reads format {}: upgrade berth", file_in(folder_),
                format, kFormat);
  }
  return in_transaction([&]() -> Result<> {
    for (const char* table : kTables) BERTH_TRY(database_->execute(table));
    return database_->execute("PRAGMA user_version = 1");
  });
}

// An older Berth would pass over an order's newer terms, and might buy outside them. So it is locked out,
// but only once the journal holds such an order.
Result<> Journal::raise_format_for(const Order& order) {
  if (BERTH_TRY(database_->integer("PRAGMA user_version")) >= format_for(order)) return {};
  return database_->execute(fmt::format("PRAGMA user_version = {}", format_for(order)));
}

Result<> Journal::in_transaction(const std::function<Result<>()>& work) {
  BERTH_TRY(database_->execute("BEGIN IMMEDIATE"));
  Result<> result = work();
  if (result) result = database_->execute("COMMIT");
  if (!result) static_cast<void>(database_->execute("ROLLBACK"));  // SQLite may have done so itself.
  return result;
}

Result<std::optional<os::LockFile>> Journal::lock(const std::string& name, milliseconds timeout) const {
  return os::await_lock(fmt::format("{}/locks/{}", folder_, name), timeout);
}

tl::unexpected<Error> Journal::damaged(std::string_view name, const Error& cause) const {
  return fail("the record of {} in {} is damaged: {}", quote(name), file_in(folder_), cause.message);
}

Result<Order> Journal::read_order(std::string_view name, std::string_view record) const {
  Result<Order> order = decode_order(record);
  if (!order) return damaged(name, order.error());
  return order;
}

Result<std::vector<Order>> Journal::orders() {
  std::vector<Order> all;
  BERTH_TRY(database_->query("SELECT name, record FROM orders ORDER BY rowid", {},
                             [&](const sql::Row& row) -> Result<> {
                               all.push_back(BERTH_TRY(read_order(row.bytes(0), row.bytes(1))));
                               return {};
                             }));
  return all;
}

Result<std::optional<Order>> Journal::find(const std::string& name) {
  const auto record = BERTH_TRY(database_->bytes("SELECT record FROM orders WHERE name = $1", {name}));
  if (!record) return std::optional<Order>();
  return std::optional(BERTH_TRY(read_order(name, *record)));
}

Result<> Journal::place(const Order& order) {
  BERTH_TRY(raise_format_for(order));
  return database_->execute("INSERT INTO orders VALUES ($1, $2) ON CONFLICT DO NOTHING",
                            {order.name, encode(order)});
}

Result<Order> Journal::update(const std::string& name, const std::function<Result<>(Order&)>& change) {
  std::optional<Order> order;
  BERTH_TRY(in_transaction([&]() -> Result<> {
    order = BERTH_TRY(find(name));
    if (!order) return fail("there is no order {} in {}", quote(name), file_in(folder_));
    const std::string before = encode(*order);
    BERTH_TRY(change(*order));
    const std::string after = encode(*order);
    if (after == before) return {};
    BERTH_TRY(raise_format_for(*order));
    return database_->execute("UPDATE orders SET record = $2 WHERE name = $1", {name, after});
  }));
  return *std::move(order);
}

Result<Claims> Journal::claims(const std::string& account, const std::string& except, Time now) {
  Claims claimed;
  for (const Order& order : BERTH_TRY(orders())) {
    if (order.account == account && order.name != except) claimed.add(order, now);
  }
  return claimed;
}

Result<TargetRecord> Journal::target(const std::string& account, const std::string& name) {
  const auto record = BERTH_TRY(
      database_->bytes("SELECT record FROM keeps WHERE account = $1 AND name = $2", {account, name}));
  Result<TargetRecord> target = record ? decode_target(*record) : TargetRecord();
  if (!target) return damaged(name, target.error());
  return target;
}

Result<> Journal::set_target(const std::string& account, const std::string& name,
                             const TargetRecord& target) {
  return database_->execute("REPLACE INTO keeps VALUES ($1, $2, $3)", {account, name, encode(target)});
}

Result<> Journal::add_samples(const std::string& account,
                              const std::map<std::string, UsageSample>& by_reservation, Time forget_before) {
  return in_transaction([&]() -> Result<> {
    for (const auto& [id, sample] : by_reservation) {
      BERTH_TRY(
          database_->execute("INSERT INTO sightings VALUES ($1, $2, $3, $4, $5)"
                             " ON CONFLICT DO UPDATE SET needed = max(needed, excluded.needed), surplus = "
                             "min(surplus, excluded.surplus)",
                             {account, id, sample.time.time_since_epoch().count(),
                              std::int64_t{sample.needed}, std::int64_t{sample.surplus}}));
    }
    return database_->execute("DELETE FROM sightings WHERE account = $1 AND time < $2",
                              {account, forget_before.time_since_epoch().count()});
  });
}

Result<std::vector<UsageSample>> Journal::samples(const std::string& account,
                                                  const std::string& reservation_id) {
  std::vector<UsageSample> found;
  BERTH_TRY(
      database_->query("SELECT time, needed, surplus FROM sightings WHERE account = $1 AND reservation = $2 "
                       "ORDER BY time DESC",
                       {account, reservation_id}, [&](const sql::Row& row) -> Result<> {
                         found.push_back({Time(Duration(row.integer(0))), static_cast<int>(row.integer(1)),
                                          static_cast<int>(row.integer(2))});
                         return {};
                       }));
  return found;
}

}  // namespace berth::buyer
