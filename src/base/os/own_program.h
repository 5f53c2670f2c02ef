#pragma once

#include <string>

#include "base/core/result.h"

namespace berth::os {

// The absolute path of the program that is running, with no symbolic link in it.
Result<std::string> own_program();

}  // namespace berth::os
