#include "server/auth/rate_limiter.h"

#include <algorithm>

namespace berth::server {

bool RateLimiter::take(const std::string& account, int per_second, Instant now) {
  if (per_second == 0) return true;
  const std::scoped_lock lock(mutex_);
  const double capacity = 2.0 * per_second;
  Bucket& bucket = buckets_.try_emplace(account, Bucket{capacity, now}).first->second;
  const std::chrono::duration<double> waited = now - bucket.filled_at;
  bucket = {std::min(capacity, bucket.tokens + waited.count() * per_second), now};
  if (bucket.tokens < 1) return false;
  bucket.tokens -= 1;
  return true;
}

}  // namespace berth::server
