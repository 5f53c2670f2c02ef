#include "net/http/lines.h"

#include <utility>

namespace berth::http {

bool feed_lines(std::string_view piece, std::string& line,
                const std::function<bool(std::string_view)>& take) {
  for (auto end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
    line += piece.substr(0, end);
    piece.remove_prefix(end + 1);
    if (line.ends_with('\r')) line.pop_back();
    if (!take(std::exchange(line, {}))) return false;
  }
  line += piece;
  return true;
}

}  // namespace berth::http
