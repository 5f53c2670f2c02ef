#pragma once

#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/os/file.h"
#include "service/identity/access_keys.h"
#include "store/sql/connection.h"

namespace berth::service {

// The files of one server. docs/storage.md lists them.
class DataFolder {
 public:
  explicit DataFolder(const std::string& path);

  const std::string& path() const { return path_; }  // absolute
  std::string file(std::string_view name) const;
  std::string sqlite_file() const { return file("berth.db"); }

  // PostgreSQL if there is a URL, or else this folder's SQLite file.
  sql::Connector connector(const std::string& database_url = {}, sql::Host host = sql::Host::writable) const;

  // Creates the folder if it is missing.
  Result<os::LockFile> lock() const;

  // Whether a ledger has ever been served from here.
  bool has_been_served() const { return os::exists(file("credentials")); }

  bool has_master_key() const { return os::exists(file("master.key")); }
  Result<std::string> master_key() const;
  Result<> write_master_key(std::string_view key) const;

  Result<> write_credentials(const AccessKey& key) const;

 private:
  std::string path_;
};

}  // namespace berth::service
