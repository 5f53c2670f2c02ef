#pragma once

#include <string>
#include <string_view>

namespace berth {

// One field, quoted if it must be. Text that a spreadsheet would run as a formula gets a leading apostrophe,
// so do not give it a negative number.
std::string csv_text(std::string_view text);

}  // namespace berth
