#include "cli/shared/unused_alarm.h"

#include "cli/output/ec2_json.h"

namespace berth::cli {

Json::Array UnusedAlarm::update(const Answer& answer) {
  const Clock::time_point now = Clock::now();
  Json::Array due;
  for (const client::RegionStatus& status : answer.regions) {
    if (status.is_gap()) continue;
    Spells& known = by_region_[status.region];
    Spells lasting;
    for (const Json& record : answer.records) {
      const bool unused = record["state"].text() == "active" && record["used_capacity"].integer() == 0 &&
                          !has_caveat(record, client::Caveat::Kind::closing);
      if (!unused || record["region"].text() != status.region) continue;
      const std::string identity = kind_.identity(record);
      Spell spell = known.try_emplace(identity, Spell{now}).first->second;
      if (!spell.reported && now - spell.since >= patience_) {
        spell.reported = true;
        due.push_back(record);
      }
      lasting.emplace(identity, spell);
    }
    known = std::move(lasting);
  }
  return due;
}

}  // namespace berth::cli
