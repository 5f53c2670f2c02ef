#pragma once

#include <cstddef>
#include <string_view>

namespace berth {

// About how many keys and values JSON text holds, and never fewer. Parsing costs memory by this, and not by
// length: two bytes of text can become a hundred. Quick, and needs no memory itself.
std::size_t count_json_parts(std::string_view text);

}  // namespace berth
