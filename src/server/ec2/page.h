#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "aws/query.h"
#include "aws/xml_writer.h"
#include "ledger/records.h"
#include "server/ec2/errors.h"

namespace berth::server::ec2 {

// One page of a list. Rows are ordered by a key that never changes, and a token holds the last key given,
// so no row is skipped or repeated when others come and go between pages.
class Page {
 public:
  // Even without MaxResults, a longer list is continued by a token.
  static constexpr std::size_t kMostRows = 10'000;

  // Reads MaxResults, which must lie within the bounds, and NextToken.
  static ApiResult<Page> read(const aws::Params& params, int least = 1, int most = 1000);

  // A key that sorts as the serial does. A record that gives several rows adds a suffix for each.
  static std::string key_of(ledger::Serial serial);

  // Where earlier pages stopped, in a list whose keys begin with serials; 0 on the first page.
  ledger::Serial last_serial() const;

  // Offer the rows that pass the filters, by ascending key. True if the row belongs on this page.
  bool take(std::string_view key);

  // Ends the page early, however few rows it has. The next one starts at this serial.
  void continue_at(ledger::Serial serial);

  // Whether the list goes on in another page, so that offering more rows is pointless.
  bool overflowed() const { return overflowed_; }

  // Writes nextToken, if there is more.
  void finish(aws::XmlWriter& xml) const;

 private:
  std::string action_;
  std::string last_key_;
  std::size_t size_ = kMostRows;
  std::size_t taken_ = 0;
  bool overflowed_ = false;
};

}  // namespace berth::server::ec2
