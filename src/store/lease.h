#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "store/sql/connection.h"

namespace berth::store {

// Which replica should be the writer, by PostgreSQL's clock alone. Only its holder may take over. That two
// never both commit rests on the epoch (see Store::take_over).
class Lease {
 public:
  static constexpr std::chrono::milliseconds kTerm{3000};

  struct Holder {
    bool is_us = false;
    std::string url;
    std::int64_t expires_ms = 0;  // changes with each renewal, which leaves the holder the same

    bool operator==(const Holder& other) const { return is_us == other.is_us && url == other.url; }
  };

  // `name` must be this process's alone.
  Lease(sql::Connector connector, std::string name, std::string url);

  // Renews the lease, or takes it if it has run out.
  Result<Holder> claim();

  // Says who has it, and claims nothing.
  Result<Holder> look();

  // Lets another replica take over at once. If this fails, they wait out the term. The next call connects
  // afresh, so a replica that the database would now refuse cannot claim it back.
  void release();

 private:
  Result<> renew();
  Result<Holder> read_holder();

  sql::Connector connector_;
  std::string name_;
  std::string url_;
  std::unique_ptr<sql::Connection> connection_;
};

}  // namespace berth::store
