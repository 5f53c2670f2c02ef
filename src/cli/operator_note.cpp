#include "cli/operator_note.h"

#include "cli/terminal.h"
#include "client/api_client.h"

namespace berth::cli {

void note_if_operator(const client::Client& client) {
  const client::Outcome<bool> on_berth = client.is_berth_server();
  if (!on_berth || !*on_berth) return;
  const client::Outcome<Json> caller = client::ApiClient(client).get("/v1/whoami");
  if (!caller || !(*caller)["operator"].boolean()) return;
  note(
      "This covers the operator's own account only. `berth admin reservations` lists every account's "
      "reservations and their use.");
}

}  // namespace berth::cli
