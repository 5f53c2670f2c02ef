#include "buyer/shell/ssh_target.h"

#include <algorithm>
#include <cctype>

#include "base/core/text.h"

namespace berth::buyer {
namespace {

Result<std::string> plain_name(std::string_view what, const std::string& text, std::string_view marks) {
  const auto is_plain = [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || marks.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.starts_with('-') && std::ranges::all_of(text, is_plain)) return text;
  return fail("the server gave the {} {}, which is not safe to hand to ssh. Tell its operator.", what,
              quote(text));
}

}  // namespace

Result<SshTarget> SshTarget::of(const api::Instance& machine, const std::string& identity_file) {
  if (machine.address.value_or("").empty()) {
    return fail(
        "{} runs on the node {}, but the server knows no address for it. Its operator can give the island "
        "`addresses` in the fleet file.",
        machine.id, machine.node.value_or("?"));
  }
  if (identity_file.find_first_of("\"\\%$\n\r") != std::string::npos)
    return fail("ssh would misread the path {}: move the key, or link to it", quote(identity_file));
  SshTarget target;
  if (machine.reservation_id)
    target.ids_.push_back(BERTH_TRY(plain_name("id", *machine.reservation_id, "-")));
  target.ids_.push_back(BERTH_TRY(plain_name("id", machine.id, "-")));
  target.address_ = BERTH_TRY(plain_name("address", *machine.address, "-._:"));
  target.login_ = BERTH_TRY(plain_name("login", machine.login.value_or(""), "-._@"));
  target.port_ = machine.port;
  target.identity_file_ = identity_file;
  return target;
}

std::vector<std::string> SshTarget::command(const std::vector<std::string>& options,
                                            const std::vector<std::string>& remote_command) const {
  // ssh keeps the first value that it reads of an option, so the user's come first.
  std::vector<std::string> words{"ssh"};
  for (const std::string& option : options) words.insert(words.end(), {"-o", option});
  if (!identity_file_.empty()) words.insert(words.end(), {"-i", identity_file_, "-o", "IdentitiesOnly=yes"});
  if (port_) words.insert(words.end(), {"-p", std::to_string(*port_)});
  words.insert(words.end(), {"--", login_.empty() ? address_ : login_ + "@" + address_});
  words.insert(words.end(), remote_command.begin(), remote_command.end());
  return words;
}

std::string SshTarget::stanza(const std::vector<std::string>& options) const {
  std::string text = fmt::format("Host berth {}\n", join(ids_, " "));
  for (const std::string& option : options) text += fmt::format("  {}\n", option);
  text += fmt::format("  HostName {}\n", address_);
  if (port_) text += fmt::format("  Port {}\n", *port_);
  if (!login_.empty()) text += fmt::format("  User {}\n", login_);
  if (!identity_file_.empty())
    text += fmt::format("  IdentityFile \"{}\"\n  IdentitiesOnly yes\n", identity_file_);
  return text;
}

}  // namespace berth::buyer
