#include "base/os/descriptor.h"

#include <unistd.h>
#include <system_error>

namespace berth::os {

void Descriptor::close() {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

std::string error_text(int error_number) {
  return std::generic_category().message(error_number);
}

}  // namespace berth::os
