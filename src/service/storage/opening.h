#pragma once

// The checks and first writes that make a folder and its database fit to serve.

#include <memory>
#include <optional>
#include <string>

#include "service/service.h"
#include "service/storage/data_folder.h"
#include "service/writer/memory.h"

namespace berth::service {

struct Opened {
  DataFolder folder;
  os::LockFile lock;
  std::unique_ptr<store::Store> store;
  Vault vault;
  store::Head head;  // as it was then

  // The fleet file, if it has changed since its last use. It should replace only the one that `head` names.
  std::optional<FleetFile> changed_fleet;
};

Result<Opened> open_folder(const Options& options, const Clock& clock, Effects& effects);

// The folder's key, which must be the ledger's.
Result<Vault> open_vault(const DataFolder& folder, const store::Head& head);

// Notes that this folder has used a fleet file, so that a replica left with an old one cannot bring it back.
Result<> note_fleet_file(const DataFolder& folder, const std::string& digest);

}  // namespace berth::service
