#include "service/storage/admin.h"

#include <filesystem>

#include "service/storage/data_folder.h"
#include "store/admin.h"

namespace berth::service {
namespace {

Result<> fill_backup(const DataFolder& source, const std::string& database_url, const DataFolder& backup,
                     const std::stop_token& stop) {
  BERTH_TRY(os::make_directories(backup.path()));
  BERTH_TRY(store::copy_database(source.connector(database_url), backup.connector(), stop));
  return backup.write_master_key(BERTH_TRY(source.master_key()));
}

}  // namespace

Result<std::string> back_up(const std::string& folder, const std::string& database_url, Time now,
                            const std::stop_token& stop) {
  const DataFolder source(folder);
  std::string name = format_time(now);
  std::erase(name, ':');
  std::string path = source.file("backups/" + name);
  for (int copy = 2; os::exists(path); ++copy) path = source.file(fmt::format("backups/{}-{}", name, copy));

  const DataFolder draft(source.file("backups/.unfinished"));
  std::error_code ignored;
  std::filesystem::remove_all(draft.path(), ignored);
  if (const Result<> filled = fill_backup(source, database_url, draft, stop); !filled) {
    std::filesystem::remove_all(draft.path(), ignored);
    return tl::unexpected(filled.error());
  }
  BERTH_TRY(os::rename(draft.path(), path));
  return path;
}

}  // namespace berth::service
