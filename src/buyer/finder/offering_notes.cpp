#include "buyer/finder/offering_notes.h"

#include <set>

#include "base/json/codec.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "client/ec2_records.h"

namespace berth::buyer {
namespace {

constexpr std::size_t kMaxOfferings = 2000;
constexpr std::size_t kMaxFileBytes = std::size_t{8} << 20;
constexpr const char* kFileName = "/offerings.json";

// The file is a list of these. Every version of Berth on the machine shares it.
struct OfferingNote {
  std::string offering_id, instance_type, region, availability_zone;
  int instance_count = 0, duration_hours = 0;
  Time start_date, end_date;
  std::string upfront_fee, currency_code;
  json::Omittable<std::string> tenancy, zone_type, ultraserver_type;
  json::Omittable<int> ultraserver_count;
};
BERTH_FIELDS(OfferingNote, offering_id, instance_type, region, availability_zone, instance_count,
             duration_hours, start_date, end_date, upfront_fee, currency_code, tenancy, zone_type,
             ultraserver_type, ultraserver_count)

std::vector<OfferingNote> load_notes(const std::string& folder) {
  if (folder.empty()) return {};
  const Result<json::Value> file = json::parse(os::read_file(folder + kFileName, kMaxFileBytes).value_or(""));
  return json::decode<std::vector<OfferingNote>>(file.value_or(nullptr))
      .value_or(std::vector<OfferingNote>());
}

}  // namespace

std::string cache_folder() {
  if (const auto cache = os::env("XDG_CACHE_HOME")) return *cache + "/berth";
  const auto home = os::env("HOME");
  return home ? *home + "/.cache/berth" : "";
}

void remember_offerings(const std::string& folder, const std::vector<client::BlockOffering>& offerings) {
  if (offerings.empty() || folder.empty() || !os::make_directories(folder)) return;
  std::vector<OfferingNote> notes;
  std::set<std::string> ids;
  for (const client::BlockOffering& o : offerings) {
    notes.push_back({o.id, o.instance_type, o.region, o.zone, o.count, o.hours, o.start, o.end, o.upfront_fee,
                     o.currency, o.tenancy, o.zone_type, o.ultraserver_type, o.ultraserver_count});
    ids.insert(o.id);
  }
  for (const OfferingNote& old : load_notes(folder)) {
    if (notes.size() < kMaxOfferings && !ids.contains(old.offering_id)) notes.push_back(old);
  }
  // A search must work in a home that cannot be written.
  static_cast<void>(os::write_file(folder + kFileName, json::compact(json::encode(notes))));
}

std::optional<client::BlockOffering> recall_offering(const std::string& folder, const std::string& id) {
  for (const OfferingNote& note : load_notes(folder)) {
    if (note.offering_id != id) continue;
    const std::optional<std::int64_t> fee = client::read_micros(note.upfront_fee);
    if (!fee) break;
    return client::BlockOffering{.id = id,
                                 .instance_type = note.instance_type,
                                 .region = note.region,
                                 .zone = note.availability_zone,
                                 .count = note.instance_count,
                                 .hours = note.duration_hours,
                                 .start = note.start_date,
                                 .end = note.end_date,
                                 .upfront_fee = note.upfront_fee,
                                 .upfront_fee_micros = *fee,
                                 .currency = note.currency_code,
                                 .tenancy = note.tenancy.value_or(""),
                                 .zone_type = note.zone_type.value_or(""),
                                 .ultraserver_type = note.ultraserver_type.value_or(""),
                                 .ultraserver_count = note.ultraserver_count.value_or(0)};
  }
  return std::nullopt;
}

}  // namespace berth::buyer
