// E-mail: each person's choices, and the operator's SMTP server.

#include "api/mail.h"
#include "server/rest/lookup.h"
#include "server/rest/route.h"
#include "server/rest/views.h"
#include "service/mail/mail.h"

namespace berth::server::rest {
namespace {

ApiResult<api::MailChoices> get_mail_choices(const Exchange& /*exchange*/, api::Empty, Work& work) {
  const service::MailChoices choices = service::mail_choices(work);
  api::MailChoices view{.enabled = choices.enabled, .email = unless_empty(choices.address)};
  for (const std::string& topic : json_names(api::MailTopic{}))
    (choices.unwanted.contains(topic) ? view.off : view.on).push_back(topic);
  return view;
}

ApiResult<api::MailChoices> change_mail_choices(const Exchange& exchange,
                                                const api::MailChoicesChange& change, Work& work) {
  const std::set<api::MailTopic> on(change.on.begin(), change.on.end());
  service::MailTopics unwanted = service::mail_choices(work).unwanted;
  for (const api::MailTopic topic : on) unwanted.erase(api::name_of(topic));
  for (const api::MailTopic topic : change.off) {
    if (on.contains(topic)) return invalid(fmt::format("{} cannot be both on and off.", api::name_of(topic)));
    unwanted.insert(api::name_of(topic));
  }
  service::choose_mail(work, std::move(unwanted));
  return get_mail_choices(exchange, {}, work);
}

ApiResult<api::MailServer> get_mail_server(const Exchange& /*exchange*/, api::Empty, Work& work) {
  const service::MailStatus status = service::mail_status(work);
  const service::MailSettings settings = status.settings.value_or(service::MailSettings());
  return api::MailServer{.url = unless_empty(settings.server.url),
                         .from = unless_empty(settings.from),
                         .user = unless_empty(settings.server.user),
                         .tls = status.settings && settings.server.starttls,
                         .custom_ca = !settings.server.ca_pem.empty(),
                         .console_url = unless_empty(settings.console_url),
                         .pending = status.pending,
                         .delivered = status.progress.delivered,
                         .dropped = status.progress.dropped,
                         .last_delivered_at = unless_forever(status.progress.last_delivered_at),
                         .last_error = unless_empty(status.progress.last_error),
                         .last_error_at = unless_forever(status.progress.last_error_at)};
}

ApiResult<api::MailServer> set_mail_server(const Exchange& exchange, const api::NewMailServer& request,
                                           Work& work) {
  const smtp::Server server{request.url, !request.no_tls, request.user, request.password, request.ca};
  BERTH_TRY(granted(service::set_mail_server(work, {server, request.from, request.console_url})));
  return get_mail_server(exchange, {}, work);
}

ApiResult<api::MailServer> delete_mail_server(const Exchange& exchange, api::Empty, Work& work) {
  service::turn_mail_off(work);
  return get_mail_server(exchange, {}, work);
}

// The reply waits for the SMTP server's.
void test_mail(const ExchangePtr& exchange, const api::MailTest& request) {
  const auto done = [exchange](const smtp::Outcome& outcome) {
    if (!outcome) return exchange->fail({"MailFailed", outcome.error().message, 409});
    exchange->reply(json_reply(api::Empty()));
  };
  const auto send = [done, request](Work& work) -> ApiResult<service::Reply> {
    BERTH_TRY(granted(service::send_test_message(work, {request.to, done})));
    return service::Reply{};
  };
  exchange->submit(send, [](const service::Reply&) {});
}

}  // namespace

Routes mail_routes() {
  return {
      route<api::kGetMailChoices, get_mail_choices>(Permission::account),
      route<api::kChangeMailChoices, change_mail_choices>(Permission::account),
      route<api::kGetMailServer, get_mail_server>(Permission::auditor),
      route<api::kSetMailServer, set_mail_server>(Permission::operator_only),
      route<api::kDeleteMailServer, delete_mail_server>(Permission::operator_only),
      route<api::kTestMail, test_mail>(Permission::operator_only),
  };
}

}  // namespace berth::server::rest
