#include "service/mail/mail.h"

#include "base/core/text.h"
#include "net/http/url.h"
#include "service/authorities.h"
#include "service/mail/mail_documents.h"
#include "service/writer/memory.h"
#include "service/writer/work.h"

namespace berth::service {
namespace {

using ledger::Code;
using ledger::refuse;

ledger::Decision<> check_mail_address(std::string_view address) {
  if (smtp::is_address(address)) return {};
  return refuse(Code::invalid_value, "{} is not a plain e-mail address, such as gpus@example.org",
                quote(address));
}

ledger::Decision<smtp::Server> checked_server(smtp::Server server) {
  const Result<http::Url> url = http::parse_url(server.url, "smtp");
  if (!url)
    return refuse(Code::invalid_value, "The SMTP server's URL cannot be used: {}", url.error().message);
  if (url->target() != "/") return refuse(Code::invalid_value, "The SMTP server's URL must have no path");
  if (server.user.empty() != server.password.empty())
    return refuse(Code::invalid_value, "Give both a user and a password, or neither");
  if ((server.user + server.password).find_first_of("\r\n") != std::string::npos)
    return refuse(Code::invalid_value, "The user and the password must each be one line");
  const std::string& ca = server.ca_pem;
  BERTH_TRY(check_authorities(ca));
  const bool local = http::is_loopback(url->host);
  if (!server.starttls && (url->scheme == "smtps" || !ca.empty()))
    return refuse(Code::invalid_value, "Doing without TLS goes with neither smtps:// nor a CA");
  if (!server.starttls && !local && !server.user.empty())
    return refuse(Code::invalid_value, "A password is never sent to another machine without TLS");
  if (local && url->scheme == "smtp" && server.user.empty() && ca.empty()) server.starttls = false;
  server.url = url->origin();
  return server;
}

ledger::Decision<std::string> checked_console_url(const std::string& text) {
  if (text.empty()) return text;
  const Result<http::Url> url = http::parse_url(text);
  if (!url) return refuse(Code::invalid_value, "The console's URL cannot be used: {}", url.error().message);
  if (!url->query.empty()) return refuse(Code::invalid_value, "The console's URL must have no query");
  return url->origin() + url->path.substr(0, url->path.find_last_not_of('/') + 1);
}

std::string choices_name(const UserId& recipient) {
  return recipient.account + "/" + recipient.name;
}

}  // namespace

Result<> load_mail(Memory& memory) {
  Mail& mail = memory.mail;
  mail.settings = BERTH_TRY(read_one<MailSettings>(memory.store, memory.vault, kMailSettings));
  if (mail.settings) mail.reminders = Reminders(memory.ledger.state());
  for (auto& [name, choices] :
       BERTH_TRY(read_all<StoredMailChoices>(memory.store, memory.vault, kMailChoices)))
    mail.unwanted.emplace(std::move(choices.of), std::move(choices.unwanted));
  return mail.outbox.load(memory);
}

ledger::Decision<> set_mail_server(Work& work, MailSettings settings) {
  settings.server = BERTH_TRY(checked_server(std::move(settings.server)));
  BERTH_TRY(check_mail_address(settings.from));
  settings.console_url = BERTH_TRY(checked_console_url(settings.console_url));
  work.put_document(kServer, kMailSettings, store::encode(settings));
  work.audit("mail", fmt::format("from {} through {}", settings.from, settings.server.url));
  Mail& mail = work.memory().mail;
  if (!mail.settings) mail.reminders = Reminders(work.state());
  mail.settings = std::move(settings);
  ++mail.revision;
  return {};
}

void turn_mail_off(Work& work) {
  Mail& mail = work.memory().mail;
  if (!mail.settings) return;
  const auto& letters = mail.outbox.letters();
  work.audit("mail", fmt::format("discarded {}", count_of(std::ssize(letters), "waiting message")));
  work.erase_document(kServer, kMailSettings);
  while (!letters.empty()) mail.outbox.erase(work.memory(), letters.begin()->first);
  mail.settings.reset();
  mail.reminders = {};
  mail.drafts.clear();
}

MailStatus mail_status(Work& work) {
  const Mail& mail = work.memory().mail;
  MailStatus status{mail.settings, std::ssize(mail.outbox.letters()), mail.outbox.progress()};
  if (status.settings) status.settings->server.password.clear();
  return status;
}

ledger::Decision<> send_test_message(Work& work, TestMessage test) {
  BERTH_TRY(check_mail_address(test.to));
  Mail& mail = work.memory().mail;
  if (!mail.settings)
    return refuse(Code::incorrect_state, "No SMTP server is set: see `berth admin mail set`");
  work.audit("mail", "to " + test.to);
  mail.tests.push_back(std::move(test));
  return {};
}

MailChoices mail_choices(Work& work) {
  const Mail& mail = work.memory().mail;
  const UserId caller = user_of(work.principal());
  const auto chosen = mail.unwanted.find(caller);
  return {mail.settings.has_value(), address_of(work.memory(), caller),
          chosen == mail.unwanted.end() ? MailTopics() : chosen->second};
}

void choose_mail(Work& work, MailTopics unwanted) {
  const UserId caller = user_of(work.principal());
  work.put_document(kMailChoices, choices_name(caller), store::encode(StoredMailChoices{caller, unwanted}));
  work.audit("mail", unwanted.empty() ? "all on" : "off: " + join({unwanted.begin(), unwanted.end()}, ", "));
  work.memory().mail.unwanted[caller] = std::move(unwanted);
}

void forget_mail(Work& work, const UserId& leaver) {
  Mail& mail = work.memory().mail;
  if (mail.unwanted.erase(leaver) > 0) work.erase_document(kMailChoices, choices_name(leaver));
  mail.drafts.erase(leaver);
  mail.outbox.erase_all_to(work.memory(), leaver);
}

}  // namespace berth::service
