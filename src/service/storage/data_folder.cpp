#include "service/storage/data_folder.h"

#include <filesystem>

#include "base/core/text.h"
#include "base/crypto/crypto.h"

namespace berth::service {
namespace {

constexpr std::chrono::seconds kPostgresPatience{10};

}  // namespace

DataFolder::DataFolder(const std::string& path) {
  std::error_code failure;
  path_ = std::filesystem::absolute(path, failure).string();
  if (failure) path_ = path;
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
}

std::string DataFolder::file(std::string_view name) const {
  return fmt::format("{}/{}", path_, name);
}

sql::Connector DataFolder::connector(const std::string& database_url, sql::Host host) const {
  if (database_url.empty()) return [path = sqlite_file()] { return sql::open_sqlite(path); };
  return [database_url, host] { return sql::open_postgres(database_url, kPostgresPatience, host); };
}

Result<os::LockFile> DataFolder::lock() const {
  if (path_.empty()) return fail("the data folder needs a name");
  BERTH_TRY(os::make_directories(path_));
  auto lock = os::LockFile::acquire(file("lock"));
  if (lock) return *std::move(lock);
  if (!lock.error().held_by_another) return fail("{}", lock.error().message);
  return fail("another server is using {}: {}", path_, lock.error().message);
}

Result<std::string> DataFolder::master_key() const {
  const std::string name = file("master.key");
  if (!has_master_key()) {
    return fail(
        "{} is missing, and the database cannot be read without it: copy it from the first server or a "
        "backup",
        name);
  }
  std::optional<std::string> key = crypto::base64_decode(trim(BERTH_TRY(os::read_file(name, 4096))));
  if (!key || key->size() != crypto::kKeyBytes) {
    return fail("{} is damaged: it should hold {} bytes in base64", name, crypto::kKeyBytes);
  }
  return *std::move(key);
}

Result<> DataFolder::write_master_key(std::string_view key) const {
  return os::write_file(file("master.key"), crypto::base64_encode(key) + "\n");
}

Result<> DataFolder::write_credentials(const AccessKey& key) const {
  return os::write_file(
      file("credentials"),
      fmt::format("[default]\naws_access_key_id = {}\naws_secret_access_key = {}\n", key.id, key.secret));
}

}  // namespace berth::service
