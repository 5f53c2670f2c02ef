#include "api/mail.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"

namespace berth::cli {
namespace {

constexpr std::string_view kMailTopics = "starting|ending|changed|shortfall|budget|waiting";

Result<std::vector<api::MailTopic>> read_mail_topics(const Arguments& arguments, std::string_view option) {
  std::vector<api::MailTopic> topics;
  for (const std::string& name : arguments.list(option))
    topics.push_back(BERTH_TRY(json::decode<api::MailTopic>(json::Value(name))));
  return topics;
}

Result<Exit> choose_mail(const Arguments& arguments) {
  const api::MailChoicesChange change{BERTH_TRY(read_mail_topics(arguments, "--on")),
                                      BERTH_TRY(read_mail_topics(arguments, "--off"))};
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto choices = change.on.empty() && change.off.empty()
                           ? fetch(server, api::kGetMailChoices)
                           : fetch(server, api::kChangeMailChoices, change);
  if (!choices) return report_failure(choices.error(), "berth mail");
  if (!choices->enabled) {
    note("This server sends no mail: its operator has set no SMTP server.");
  } else if (!choices->email) {
    note("You have no e-mail address here, so you get no mail. An admin can add one with `berth user set`.");
  }
  return show(arguments, choices->document, {.table = {{"email"}, {"on"}, {"off"}}});
}

}  // namespace

Commands mail_commands() {
  const auto topics = [](std::string_view name, std::string_view help) {
    return Option{
        .name = name, .value = "TOPIC", .help = help, .choices = kMailTopics, .repeat = Repeat::list};
  };
  return {
      {.name = "mail",
       .summary = "Show or choose what a Berth server tells you by e-mail",
       .description = "A booking of yours is starting or ending, was changed by someone else, or has a "
                      "shortfall or is taken back; your budget is nearly spent; or there is news from the "
                      "wait list. All are on at first.",
       .options = Options{topics("--on", "Get these"), topics("--off", "Stop these")} + client_options(),
       .examples = {{"No reminders", "berth mail --off starting,ending"}},
       .run = choose_mail},
  };
}

}  // namespace berth::cli
