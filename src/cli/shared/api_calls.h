#pragma once

// What the commands that use a Berth server's JSON API share.

#include <string>
#include <string_view>
#include <vector>

#include "api/reservations.h"
#include "cli/framework/client_options.h"
#include "cli/output/output.h"
#include "cli/shared/acting.h"
#include "cli/shared/prices.h"

namespace berth::cli {

// For the operator: --account and --all-accounts.
Option account_option();
Option all_accounts_option();

Option history_option();

// --dry-run, for a change that the server can rehearse.
Option rehearsal_option();

// Each is empty unless the option was typed.
json::Omittable<std::string> text_if_given(const Arguments& arguments, std::string_view option);
Result<json::Omittable<Time>> time_if_given(const Arguments& arguments, std::string_view option);

// A reply, beside the document that it was read from. Commands print the document, so that the fields which
// a newer server adds are passed on.
template <typename T>
struct Received : T {
  json::Value document;
};

template <typename T>
bool read_json(const json::Value& from, Received<T>& reply, json::Mismatch& mismatch) {
  reply.document = from;
  return read_json(from, static_cast<T&>(reply), mismatch);
}

template <typename Operation, typename Reply = Received<typename Operation::Reply>>
client::Outcome<Reply> fetch(const client::ApiClient& server, const Operation& operation,
                             const typename Operation::Request& fields = {},
                             const client::ApiRequest::Ids& ids = {}) {
  return server.call<Reply>(client::ApiRequest::of(operation, fields, ids));
}

// The items on every page.
template <typename Operation,
          typename Item = Received<typename decltype(Operation::Reply::items)::value_type>>
client::Outcome<std::vector<Item>> fetch_all(const client::ApiClient& server, const Operation& operation,
                                             const typename Operation::Request& fields = {}) {
  return server.list<Item>(client::ApiRequest::of(operation, fields));
}

// Fetches and prints a listing.
template <typename Operation>
Result<Exit> show_list(const Arguments& arguments, const Operation& operation,
                       const typename Operation::Request& fields, const Layout& layout) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  json::Array documents;
  for (auto& item : BERTH_TRY(fetch_all(server, operation, fields)))
    documents.push_back(std::move(item.document));
  return show_amounts(arguments, documents, layout);
}

// Lists one form, as reservation_list_options() say. A table of every account's says whose each is.
Options reservation_list_options();
Result<Exit> show_reservations(const Arguments& arguments, api::Form form, Layout layout);

// What to say of a change.
struct ChangeReport {
  std::string_view where_to_look;  // the command that shows whether it was made, if the reply is lost
  std::string_view done;           // for stderr
  Layout layout;
};
Exit show_change(const Arguments& arguments, const json::Value& reply, const ChangeReport& report);

// Sends one change and prints the reply.
template <typename Operation>
Result<Exit> send_change(const Arguments& arguments, const Operation& operation,
                         const typename Operation::Request& fields, const client::ApiRequest::Ids& ids,
                         const ChangeReport& report) {
  const auto reply = fetch(BERTH_TRY(open_api(arguments)), operation, fields, ids);
  if (!reply) return report_failure(reply.error(), report.where_to_look);
  return show_change(arguments, reply->document, report);
}

// The GPUs of each pod: "2 x A10".
std::string describe_pod_shape(const api::PodShape& shape);

// What cancelling a pod reservation gives up, for whoever is about to confirm it.
std::string describe_pod_cancellation(const api::Reservation& reservation);

}  // namespace berth::cli
