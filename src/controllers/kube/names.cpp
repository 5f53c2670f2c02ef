#include "controllers/kube/names.h"

#include <algorithm>
#include <cctype>

#include "base/core/text.h"
#include "base/crypto/crypto.h"

namespace berth::kube {
namespace {

constexpr std::size_t kLongestLabel = 63;

bool is_alphanumeric(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

}  // namespace

std::string fenced_list_name(std::size_t index) {
  return index == 0 ? kInstallName : std::string(kInstallName) + "-" + std::to_string(index + 1);
}

std::string slot_fence(std::string_view node) {
  return "slots-" + short_digest(node);
}

std::string label_value(std::string_view text) {
  std::string value;
  for (const char c : text) {
    if (is_alphanumeric(c)) {
      value += c;
    } else if (!value.empty()) {
      value += c == '.' || c == '_' ? c : '-';
    }
  }
  value.resize(std::min(value.size(), kLongestLabel));
  while (!value.empty() && !is_alphanumeric(value.back())) value.pop_back();
  return value;
}

bool same_model(std::string_view a, std::string_view b) {
  return to_lower(label_value(a)) == to_lower(label_value(b));
}

bool is_dns_label(std::string_view text) {
  return !text.empty() && to_lower(label_value(text)) == text &&
         text.find_first_of("._") == std::string_view::npos;
}

std::string short_digest(std::string_view text) {
  return to_hex(crypto::sha256(text).substr(0, 6));
}

}  // namespace berth::kube
