#include "fleet/file/fleet_file.h"
#include "fleet/import/import.h"
#include "fuzz/fuzz.h"

void berth::fuzz(std::string_view input) {
  const auto imported = parse_inventory(input, "nodes", {});
  if (!imported) {
    invariant(imported.error().message.starts_with("nodes:"), "the fault is found in the inventory itself");
    return check_message(imported.error().message);
  }
  for (const auto& warning : imported->warnings) check_message(warning);
  for (const auto& note : imported->notes) check_message(note);
  const auto served = parse_fleet(imported->file, "fleet");
  invariant(served && *served == imported->fleet, "the printed file is the imported fleet");
}
