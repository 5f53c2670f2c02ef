#include "fleet/file/fleet_file.h"

#include "fuzz/fuzz.h"

void berth::fuzz(std::string_view input) {
  const auto fleet = parse_fleet(input, "fleet");
  if (!fleet) return check_message(fleet.error().message);
  const auto again = parse_fleet(format_fleet(*fleet), "fleet");
  invariant(again && *again == *fleet, "what is printed reads back the same");
}
