#include "buyer/journal.h"

#include <array>
#include <thread>

#include "base/core/text.h"
#include "base/os/environment.h"
#include "buyer/record_reader.h"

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

Result<std::optional<os::LockFile>> await_lock(const std::string& path, milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    auto lock = os::LockFile::acquire(path);
    if (lock) return std::optional(*std::move(lock));
    if (!lock.error().held_by_another) return fail("{}", lock.error().message);
    if (std::chrono::steady_clock::now() >= deadline) return std::optional<os::LockFile>();
    std::this_thread::sleep_for(milliseconds(20));
  }
}

Result<KeepRecord> decode_keep(std::string_view text) {
  const Json record = BERTH_TRY(Json::parse(text));
  RecordReader whole(record);
  KeepRecord keep{.regions = whole.texts("regions")};
  for (const Json& item : whole.items("changes")) {
    RecordReader read(item);
    keep.changes.push_back(BERTH_TRY(read.checked(
        KeepChange{read.text("token"), read.text("instance_type"), read.boolean("targeted"),
                   read.text("region"), read.text("zone"), read.text("reservation_id"), read.integer("count"),
                   read.time("sent"), read.boolean("confirmed"), read.flag("pending")})));
  }
  return whole.checked(std::move(keep));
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
  const auto opening = BERTH_TRY(await_lock(folder + "/locks/journal", std::chrono::minutes(1)));
  if (!opening) return fail("another process has been opening {} for a minute", file_in(folder));
  Journal journal(folder, BERTH_TRY(sql::open_shared_sqlite(file_in(folder))));
  BERTH_TRY(journal.prepare());
  return journal;
}

Result<> Journal::prepare() {
  const std::int64_t format = BERTH_TRY(database_->integer("PRAGMA user_version")).value_or(0);
  if (format == kFormat) return {};
  if (format != 0) {
    return fail("{} has journal format {}, and this berth reads format {}: upgrade berth", file_in(folder_),
                format, kFormat);
  }
  return in_transaction([&]() -> Result<> {
    for (const char* table : kTables) BERTH_TRY(database_->execute(table));
    return database_->execute(fmt::format("PRAGMA user_version = {}", kFormat));
  });
}

Result<> Journal::in_transaction(const std::function<Result<>()>& work) {
  BERTH_TRY(database_->execute("BEGIN IMMEDIATE"));
  Result<> result = work();
  if (result) result = database_->execute("COMMIT");
  if (!result) static_cast<void>(database_->execute("ROLLBACK"));  // SQLite may have done so itself.
  return result;
}

Result<std::optional<os::LockFile>> Journal::lock(const std::string& name, milliseconds patience) const {
  return await_lock(fmt::format("{}/locks/{}", folder_, name), patience);
}

tl::unexpected<Error> Journal::damaged(std::string_view name, const Error& cause) const {
  return fail("the record of {} in {} is damaged: {}", quote(name), file_in(folder_), cause.message);
}

Result<Order> Journal::read_order(std::string_view name, std::string_view record) const {
  const Result<Json> json = Json::parse(record);
  if (!json) return damaged(name, json.error());
  Result<Order> order = decode_order(*json);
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
  return database_->execute("INSERT INTO orders VALUES ($1, $2) ON CONFLICT DO NOTHING",
                            {order.name, encode(order).compact()});
}

Result<Order> Journal::update(const std::string& name, const std::function<Result<>(Order&)>& change) {
  std::optional<Order> order;
  BERTH_TRY(in_transaction([&]() -> Result<> {
    order = BERTH_TRY(find(name));
    if (!order) return fail("there is no order {} in {}", quote(name), file_in(folder_));
    const Json before = encode(*order);
    BERTH_TRY(change(*order));
    const Json after = encode(*order);
    if (after == before) return {};
    return database_->execute("UPDATE orders SET record = $2 WHERE name = $1", {name, after.compact()});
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

Result<KeepRecord> Journal::keep(const std::string& account, const std::string& name) {
  const auto record = BERTH_TRY(
      database_->bytes("SELECT record FROM keeps WHERE account = $1 AND name = $2", {account, name}));
  Result<KeepRecord> keep = record ? decode_keep(*record) : KeepRecord();
  if (!keep) return damaged(name, keep.error());
  return keep;
}

Result<> Journal::set_keep(const std::string& account, const std::string& name, const KeepRecord& keep) {
  Json::Array changes;
  for (const KeepChange& change : keep.changes) {
    changes.push_back(Json::object({{"token", change.token},
                                    {"instance_type", change.instance_type},
                                    {"targeted", change.targeted},
                                    {"region", change.region},
                                    {"zone", change.zone},
                                    {"reservation_id", change.reservation_id},
                                    {"count", change.count},
                                    {"sent", format_time(change.sent)},
                                    {"confirmed", change.confirmed},
                                    {"pending", change.pending}}));
  }
  const Json record = Json::object({{"regions", keep.regions}, {"changes", std::move(changes)}});
  return database_->execute("REPLACE INTO keeps VALUES ($1, $2, $3)", {account, name, record.compact()});
}

Result<> Journal::add_sightings(const std::string& account,
                                const std::map<std::string, Sighting>& by_reservation, Time forget_before) {
  return in_transaction([&]() -> Result<> {
    for (const auto& [id, sighting] : by_reservation) {
      BERTH_TRY(
          database_->execute("INSERT INTO sightings VALUES ($1, $2, $3, $4, $5)"
                             " ON CONFLICT DO UPDATE SET needed = max(needed, excluded.needed), surplus = "
                             "min(surplus, excluded.surplus)",
                             {account, id, sighting.time.time_since_epoch().count(),
                              std::int64_t{sighting.needed}, std::int64_t{sighting.surplus}}));
    }
    return database_->execute("DELETE FROM sightings WHERE account = $1 AND time < $2",
                              {account, forget_before.time_since_epoch().count()});
  });
}

Result<std::vector<Sighting>> Journal::sightings(const std::string& account,
                                                 const std::string& reservation_id) {
  std::vector<Sighting> found;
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
