#include "store/read_ahead.h"

#include <limits>
#include <optional>
#include <string>

#include "store/admin.h"

namespace berth::store {
namespace {

// The shares take turns at stretches of this many serials, so that all stay just ahead of the load.
constexpr std::int64_t kStretch = 1024;
constexpr std::int64_t kRound = kStretch * kReadAheadShares;

struct Place {
  std::string kind;
  std::int64_t serial = 0;
};

Result<std::optional<Place>> first_record_from(sql::Connection& connection, const Place& place) {
  std::optional<Place> found;
  BERTH_TRY(connection.query(
      "SELECT kind, serial FROM records WHERE (kind, serial) >= ($1, $2) ORDER BY kind, serial LIMIT 1",
      {place.kind, place.serial}, [&](const sql::Row& row) {
        found = Place{std::string(row.bytes(0)), row.integer(1)};
        return Result<>();
      }));
  return found;
}

// On a full disk, a connection shuts others out, and so a reader would hold up the load.
bool can_be_shared(const sql::Connector& connector) {
  const auto connection = connector();
  bool is_shared = false;
  const auto note_mode = [&](const sql::Row& row) {
    is_shared = row.bytes(0) == "normal";
    return Result<>();
  };
  return connection && (*connection)->query("PRAGMA locking_mode", {}, note_mode) && is_shared;
}

}  // namespace

Result<std::int64_t> read_share(sql::Connection& connection, int share, const std::stop_token& stop) {
  std::int64_t rows = 0;
  const auto count_row = [&](const sql::Row& /*row*/) {
    ++rows;
    return Result<>();
  };
  for (Place next; !stop.stop_requested();) {
    const std::optional<Place> found = BERTH_TRY(first_record_from(connection, next));
    if (!found) break;
    if (found->serial > std::numeric_limits<std::int64_t>::max() - kRound) return fail("a serial is damaged");
    const std::int64_t round = found->serial / kRound * kRound;
    const std::int64_t first = round + share * kStretch;
    BERTH_TRY(connection.query("SELECT body FROM records WHERE kind = $1 AND serial >= $2 AND serial < $3",
                               {found->kind, first, first + kStretch}, count_row));
    next = {found->kind, round + kRound};
  }
  return rows;
}

std::vector<std::jthread> read_ahead(const sql::Connector& connector) {
  if (!can_be_shared(connector)) return {};
  std::vector<std::jthread> readers;
  readers.reserve(kReadAheadShares);
  for (int share = 0; share < kReadAheadShares; ++share) {
    // Whatever fails here, the load meets too, and reports.
    readers.emplace_back([connector, share](const std::stop_token& stop) {
      const auto connection = open_snapshot(connector);
      if (connection && (*connection)->execute("PRAGMA cache_size = 16")) {
        static_cast<void>(read_share(**connection, share, stop));
      }
    });
  }
  return readers;
}

}  // namespace berth::store
