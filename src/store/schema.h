#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "store/sql/connection.h"

namespace berth::store {

// The newest format, which is the one that is written.
int current_format();

// Connects, and creates the tables or brings them up to the current format, in one transaction. Refuses a
// newer format.
Result<std::unique_ptr<sql::Connection>> connect(const sql::Connector& connector);

// Connects, and changes nothing. Refuses a newer format.
Result<std::unique_ptr<sql::Connection>> connect_to_read(const sql::Connector& connector);

// False for an empty database. Every format so far has the same tables, and the codec reads the rows of each,
// so an older one can be checked and copied as it is.
Result<bool> has_tables(sql::Connection& connection);

// What is copied in a backup or a migration.
struct Table {
  std::string_view name;
  std::string_view columns;
  std::string_view types;  // a letter for each column: integer, text or blob
};
std::span<const Table> tables();

}  // namespace berth::store
