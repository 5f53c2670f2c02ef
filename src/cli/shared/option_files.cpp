#include "cli/shared/option_files.h"

#include <cstddef>

#include "base/core/encoding.h"
#include "base/core/text.h"
#include "base/os/file.h"

namespace berth::cli {

Result<std::string> read_option_file(const Arguments& arguments, std::string_view option) {
  constexpr std::size_t kLargest = std::size_t{256} << 10;
  if (!arguments.has(option)) return "";
  const std::string path = arguments.text(option);
  std::string text = BERTH_TRY(
      decode_text(BERTH_TRY(path == "-" ? os::read_stdin(kLargest) : os::read_file(path, kLargest))));
  text.erase(text.find_last_not_of('\n') + 1);
  if (text.empty()) return fail("{}: {} is empty", option, quote(path));
  return text;
}

}  // namespace berth::cli
