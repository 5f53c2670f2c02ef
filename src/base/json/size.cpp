#include "base/json/size.h"

namespace berth {

std::size_t count_json_parts(std::string_view text) {
  std::size_t parts = 1;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') quoted = !quoted;
    if (quoted && letter == '\\') ++at;
    if (!quoted && (letter == ',' || letter == ':' || letter == '[' || letter == '{')) ++parts;
  }
  return parts;
}

}  // namespace berth
