#include "cli/output/scope_note.h"

#include "api/reservations.h"
#include "api/session.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/finder.h"

namespace berth::cli {
namespace {

void note_form(const client::ApiClient& server, api::Form form, const char* noun, const char* command) {
  const auto held = server.list(api::kListReservations, {.form = form});
  if (!held || held->empty()) return;
  note(fmt::format("This leaves out your {}: see `berth {} list`.", count_of(std::ssize(*held), noun),
                   command));
}

}  // namespace

void note_what_ec2_omits(const client::Client& client) {
  const auto capabilities = capabilities_of(client);
  if (!capabilities || !capabilities->has_json_api) return;
  const client::ApiClient server(client);
  note_form(server, api::Form::subscriptions, "subscription", "subscription");
  note_form(server, api::Form::pods, "pod reservation", "pods");
  const client::Outcome<api::Whoami> caller = server.call(api::kWhoami);
  if (!caller || !caller->operator_) return;
  note(
      "This covers the operator's own account only. `berth admin reservations` lists every account's "
      "reservations and their use.");
}

}  // namespace berth::cli
