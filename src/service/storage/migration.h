#pragma once

// A ledger moves to PostgreSQL at one instant: when its SQLite file is renamed. The copy is made before that,
// and carries a ticket that is also in the folder. It cannot be served while it has one, and only a folder
// with the same ticket and no SQLite file can take it off. So wherever a move is cut short, one ledger sells.

#include <string>

#include "service/storage/data_folder.h"

namespace berth::service {

// Takes the ticket off, or says why this database is not the ledger. Does nothing if there is none.
Result<> finish_migration(const DataFolder& folder, const std::string& database_url);

}  // namespace berth::service
