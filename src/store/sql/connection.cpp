#include "store/sql/connection.h"

namespace berth::sql {

Result<> Connection::execute(std::string_view statement, const Values& values) {
  return query(statement, values, [](const Row&) { return Result<>(); });
}

Result<std::optional<std::int64_t>> Connection::integer(std::string_view statement, const Values& values) {
  std::optional<std::int64_t> found;
  BERTH_TRY(query(statement, values, [&](const Row& row) {
    found = row.integer(0);
    return Result<>();
  }));
  return found;
}

Result<std::optional<std::string>> Connection::bytes(std::string_view statement, const Values& values) {
  std::optional<std::string> found;
  BERTH_TRY(query(statement, values, [&](const Row& row) {
    found = row.bytes(0);
    return Result<>();
  }));
  return found;
}

}  // namespace berth::sql
