#include "store/lease.h"

#include "store/schema.h"

namespace berth::store {

Lease::Lease(sql::Connector connector, std::string name, std::string url)
    : connector_(std::move(connector)), name_(std::move(name)), url_(std::move(url)) {}

Result<Lease::Holder> Lease::claim() {
  const Result<> renewed = renew();
  if (renewed) return look();
  connection_.reset();
  return tl::unexpected(renewed.error());
}

Result<Lease::Holder> Lease::look() {
  Result<Holder> holder = read_holder();
  if (!holder) connection_.reset();
  return holder;
}

Result<> Lease::renew() {
  if (!connection_) connection_ = BERTH_TRY(connect(connector_));
  return connection_->execute(
      "UPDATE lease SET holder = $1, url = $2, expires_ms = clock.ms + $3 "
      "FROM (SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint AS ms) AS clock "
      "WHERE holder = $1 OR expires_ms <= clock.ms OR expires_ms > clock.ms + 2 * $3",  // the clock went back
      {name_, url_, kTerm.count()});
}

Result<Lease::Holder> Lease::read_holder() {
  if (!connection_) connection_ = BERTH_TRY(connect(connector_));
  Holder holder;
  BERTH_TRY(connection_->query("SELECT holder, url, expires_ms FROM lease", {}, [&](const sql::Row& row) {
    holder = {row.bytes(0) == name_, std::string(row.bytes(1)), row.integer(2)};
    return Result<>();
  }));
  return holder;
}

void Lease::release() {
  if (!connection_) return;
  static_cast<void>(connection_->execute(
      "UPDATE lease SET holder = '', url = '', expires_ms = 0 WHERE holder = $1", {name_}));
  connection_.reset();
}

}  // namespace berth::store
