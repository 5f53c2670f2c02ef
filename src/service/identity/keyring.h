#pragma once

#include <map>
#include <shared_mutex>
#include <string>
#include <string_view>

#include "service/writer/memory.h"
#include "service/writer/request.h"

namespace berth::service {

// The durable access keys, where listeners can read them without waiting for the writer.
class Keyring {
 public:
  Result<Credential, RequestError> find(std::string_view key_id) const;
  bool is_open() const;

  // Call after each commit. The first after close() takes in every key.
  void update(const Memory& memory, const Batch& committed);
  void close();

 private:
  void take_rate(const Memory& memory, const std::string& account);
  void take_key(const Directory& directory, const std::string& id);

  mutable std::shared_mutex mutex_;
  bool open_ = false;
  std::map<std::string, Credential, std::less<>> credentials_;
  std::map<std::string, int> rates_;  // by account, so that a change of one touches none of its keys
};

}  // namespace berth::service
