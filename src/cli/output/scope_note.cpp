#include "cli/output/scope_note.h"

#include "base/core/text.h"
#include "cli/api_calls.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

void note_form(const client::ApiClient& api, const char* form, const char* noun, const char* command) {
  const auto held = fetch_all(api, "/v1/reservations", {{"form", form}}, "reservations");
  if (!held || held->empty()) return;
  note(fmt::format("This leaves out your {}: see `berth {} list`.", count_of(std::ssize(*held), noun),
                   command));
}

}  // namespace

void note_what_ec2_omits(const client::Client& client) {
  const client::Outcome<bool> on_berth = client.is_berth_server();
  if (!on_berth || !*on_berth) return;
  const client::ApiClient api(client);
  note_form(api, "subscriptions", "subscription", "subscription");
  note_form(api, "pods", "pod reservation", "pods");
  const client::Outcome<Json> caller = api.get("/v1/whoami");
  if (!caller || !(*caller)["operator"].boolean()) return;
  note(
      "This covers the operator's own account only. `berth admin reservations` lists every account's "
      "reservations and their use.");
}

}  // namespace berth::cli
