#include "cli/shared/offering_notes.h"

#include <set>

#include "base/core/time.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "cli/output/ec2_json.h"
#include "client/ec2_records.h"

namespace berth::cli {
namespace {

constexpr std::size_t kMaxOfferings = 2000;
constexpr std::size_t kMaxFileBytes = std::size_t{8} << 20;
constexpr const char* kFileName = "/offerings.json";

std::optional<std::string> folder() {
  if (const auto cache = os::env("XDG_CACHE_HOME")) return *cache + "/berth";
  if (const auto home = os::env("HOME")) return *home + "/.cache/berth";
  return std::nullopt;
}

Json::Array load() {
  const std::optional<std::string> path = folder();
  if (!path) return {};
  return Json::parse(os::read_file(*path + kFileName, kMaxFileBytes).value_or("")).value_or(Json()).items();
}

}  // namespace

void remember_offerings(const std::vector<client::BlockOffering>& offerings) {
  const std::optional<std::string> path = folder();
  if (offerings.empty() || !path || !os::make_directories(*path)) return;
  Json::Array notes;
  std::set<std::string> ids;
  for (const client::BlockOffering& offering : offerings) {
    notes.push_back(offering_json(offering));
    ids.insert(offering.id);
  }
  for (const Json& old : load()) {
    if (notes.size() < kMaxOfferings && !ids.contains(old["offering_id"].text())) notes.push_back(old);
  }
  // A search must work in a home that cannot be written.
  static_cast<void>(os::write_file(*path + kFileName, Json(notes).compact()));
}

std::optional<client::BlockOffering> recall_offering(const std::string& id) {
  for (const Json& note : load()) {
    if (note["offering_id"].text() != id) continue;
    const Result<Time> start = parse_time(note["start_date"].text());
    const Result<Time> end = parse_time(note["end_date"].text());
    const std::optional<std::int64_t> fee = client::read_micros(note["upfront_fee"].text());
    if (!start || !end || !fee) return std::nullopt;
    return client::BlockOffering{.id = id,
                                 .instance_type = note["instance_type"].text(),
                                 .region = note["region"].text(),
                                 .zone = note["availability_zone"].text(),
                                 .count = static_cast<int>(note["instance_count"].integer()),
                                 .hours = static_cast<int>(note["duration_hours"].integer()),
                                 .start = *start,
                                 .end = *end,
                                 .upfront_fee = note["upfront_fee"].text(),
                                 .upfront_fee_micros = *fee,
                                 .currency = note["currency_code"].text(),
                                 .tenancy = note["tenancy"].text(),
                                 .zone_type = note["zone_type"].text(),
                                 .ultraserver_type = note["ultraserver_type"].text(),
                                 .ultraserver_count = static_cast<int>(note["ultraserver_count"].integer())};
  }
  return std::nullopt;
}

}  // namespace berth::cli
