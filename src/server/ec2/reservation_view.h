#pragma once

#include <string>

#include "ledger/model/records.h"
#include "net/aws/query.h"
#include "net/aws/xml_writer.h"
#include "server/ec2/errors.h"
#include "server/ec2/filters.h"

namespace berth::server::ec2 {

// A capacity reservation or a block, as EC2 shows it to one account.
struct ReservationView {
  const ledger::Reservation& record;
  const std::string& viewer;

  bool is_block() const { return record.form() == Form::blocks; }
  std::string_view end_date_type() const { return record.span.end == kForever ? "unlimited" : "limited"; }
  std::string_view match_criteria() const;
  std::string zone_id() const;

  // 0 until it starts.
  int total() const;

  // Those that EC2 adds, and the owner's own if the viewer is the owner.
  ledger::Tags tags() const;
  bool has_tag(const Filter& filter) const;  // among tags(), which it does not copy

  // The members of a CapacityReservation.
  void write(aws::XmlWriter& xml) const;
};

ApiResult<ledger::CapacityOptions> read_options(const aws::Params& params);

// InstanceMatchCriteria, if it was given.
ApiResult<std::optional<bool>> read_openness(const aws::Params& params);

}  // namespace berth::server::ec2
