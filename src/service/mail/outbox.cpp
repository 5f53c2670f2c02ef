#include "service/mail/outbox.h"

#include "base/core/text.h"
#include "service/mail/mail_documents.h"
#include "service/writer/memory.h"

namespace berth::service {

Result<> Outbox::load(Memory& memory) {
  letters_ = BERTH_TRY(read_all<Letter>(memory.store, memory.vault, kLetters));
  for (const auto& [id, letter] : letters_) {
    ++waiting_[letter.to];
    ++waiting_in_account_[letter.to.account];
  }
  progress_ =
      BERTH_TRY(read_one<MailProgress>(memory.store, memory.vault, kMailProgress)).value_or(progress_);
  return {};
}

Result<std::string> Outbox::add(Memory& memory, Letter letter) {
  if (letters_.size() >= kMostLetters) return fail("{} messages are waiting already", kMostLetters);
  int& in_account = waiting_in_account_[letter.to.account];
  if (in_account >= kMostForOneAccount)
    return fail("{} messages are waiting for their account already", in_account);
  int& waiting = waiting_[letter.to];
  if (waiting >= kMostForOnePerson) return fail("{} messages are waiting for them already", waiting);
  ++waiting;
  ++in_account;
  std::string id = fmt::format("{:012}-{}", ++progress_.written, to_hex(memory.effects.random_bytes(8)));
  letter.id = id;
  memory.put_document(kLetters, id, store::encode(letter));
  letters_.emplace(id, std::move(letter));
  save_progress(memory);
  return id;
}

void Outbox::erase(Memory& memory, const std::string& id) {
  const auto letter = letters_.find(id);
  if (letter == letters_.end()) return;
  memory.erase_document(kLetters, id);
  if (--waiting_.at(letter->second.to) == 0) waiting_.erase(letter->second.to);
  --waiting_in_account_.at(letter->second.to.account);
  letters_.erase(letter);
}

void Outbox::erase_all_to(Memory& memory, const UserId& recipient) {
  for (auto next = letters_.begin(); waiting_.contains(recipient);) {
    const Letter& letter = (next++)->second;
    if (letter.to == recipient) erase(memory, letter.id);
  }
}

void Outbox::note_delivery(Memory& memory) {
  ++progress_.delivered;
  progress_.last_delivered_at = memory.time.now();
  save_progress(memory);
}

void Outbox::note_error(Memory& memory, std::string error) {
  progress_.last_error = std::move(error);
  progress_.last_error_at = memory.time.now();
  save_progress(memory);
}

void Outbox::note_drop(Memory& memory, std::string error) {
  ++progress_.dropped;
  note_error(memory, std::move(error));
}

void Outbox::save_progress(Memory& memory) const {
  memory.put_document(kServer, kMailProgress, store::encode(progress_));
}

}  // namespace berth::service
