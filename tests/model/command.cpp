#include "model/command.h"

#include <cxxabi.h>
#include <cstdlib>
#include <memory>
#include <typeinfo>

#include "core/text.h"

namespace berth::model {
namespace {

static_assert(std::variant_size_v<Command> == BERTH_COMMAND_COUNT,
              "Each of the ledger's commands needs a place in Command, in grounds.h and in the workload");

template <typename C>
std::string words_for(const C& command) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(typeid(C).name(), nullptr, nullptr, nullptr), &std::free);
  std::string words = name.get();
  words.erase(0, words.rfind(':') + 1);
  if constexpr (requires { command.id; }) words += " " + command.id;
  if constexpr (requires { command.ids; }) words += " " + join(command.ids, " ");
  if constexpr (requires { command.name; }) words += " " + command.name;
  if constexpr (requires { command.node; }) words += " " + command.node;
  if constexpr (requires { command.target; }) words += " " + command.target;
  if constexpr (requires { command.reservation_id; }) words += " " + command.reservation_id;
  if constexpr (requires { command.count + 1; }) words += fmt::format(" x{}", command.count);
  if constexpr (requires { command.shape; }) {
    words += fmt::format(" of {} GPUs, {} millicpus and {} MiB in {}", command.shape.gpus,
                         command.shape.millicpus, command.shape.memory_mib, command.cluster);
  }
  return words;
}

}  // namespace

std::string describe(const Command& command) {
  return std::visit([](const auto& it) { return words_for(it); }, command);
}

std::string Answer::text() const {
  return refusal ? "refused: " + refusal->message : join(ids, " ") + " " + format_money(refund);
}

}  // namespace berth::model
