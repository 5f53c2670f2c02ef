#include "controllers/slurm/decide/names.h"

#include <vector>

#include "api/cluster.h"
#include "base/core/text.h"
#include "base/crypto/crypto.h"

namespace berth::slurm {
namespace {

constexpr std::size_t kDigestDigits = 8;
constexpr std::size_t kIdDigits = 17;

// What follows the cluster's prefix, split at hyphens.
std::vector<std::string_view> parts_after_prefix(const std::string& cluster, std::string_view name) {
  const std::string prefix = api::slurm_reservation_name(cluster, "");
  if (!name.starts_with(prefix)) return {};
  return split(name.substr(prefix.size()), '-');
}

bool is_hex_of_length(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::string fence_name(const std::string& cluster, Time made_at, std::string_view content) {
  return api::slurm_reservation_name(cluster,
                                     fmt::format("fence-{}-{}", made_at.time_since_epoch().count(),
                                                 to_hex(crypto::sha256(content)).substr(0, kDigestDigits)));
}

std::optional<Time> fence_made_at(const std::string& cluster, std::string_view name) {
  const std::vector<std::string_view> parts = parts_after_prefix(cluster, name);
  if (parts.size() != 3 || parts[0] != "fence" || !is_hex_of_length(parts[2], kDigestDigits))
    return std::nullopt;
  const std::optional<std::int64_t> seconds = parse_integer(parts[1]);
  if (!seconds || Time(Duration(*seconds)) >= kForever) return std::nullopt;
  return Time(Duration(*seconds));
}

std::optional<std::string> booking_id(const std::string& cluster, std::string_view name) {
  const std::vector<std::string_view> parts = parts_after_prefix(cluster, name);
  if (parts.size() != 2 || (parts[0] != "cr" && parts[0] != "sub") || !is_hex_of_length(parts[1], kIdDigits))
    return std::nullopt;
  return fmt::format("{}-{}", parts[0], parts[1]);
}

}  // namespace berth::slurm
