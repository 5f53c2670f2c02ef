#pragma once

#include <map>
#include <optional>
#include <string>

#include "ledger/engine/state.h"
#include "model/command.h"
#include "model/dice.h"

namespace berth::model {

inline constexpr const char* kSlurm = "hpc";

// A Slurm cluster with a full queue, and its controller, which reads the ledger, moves the fences and
// reports, by turns. Anything may happen between two of those steps. It sometimes repeats itself, and
// sometimes dies.
class PretendSlurm {
 public:
  explicit PretendSlurm(Dice& dice) : dice_(dice) {}

  // The controller's next few steps, which may end in a report.
  std::optional<ReportQueue> act(const State& state);

  // Whether the controller has emptied the node. It ends no job that it has adopted.
  bool drain(const State& state, const std::string& node);

  // No node on which a job runs, or could start, is anybody else's. That holds only if each report has been
  // given to the ledger before the controller's next step.
  void require_undisturbed(const State& state) const;

 private:
  struct Member {
    Duration lease{};
    Time fence{};
    Time next_fence{};  // as the ledger was last read
    Time busy_until{};
    Time adopted_until{};
  };
  enum class Step : std::uint8_t { read, move_fences, survey, send };

  bool is_alive(const State& state);
  void start_jobs(const State& state);
  void read(const State& state);
  void enrol(const State& state);
  void find_strays(const State& state);
  ReportQueue survey(const State& state);

  Dice& dice_;
  std::map<std::string, Member> members_;
  std::map<std::string, Time> ends_;       // of the bookings' reservations in Slurm
  std::map<std::string, Time> next_ends_;  // as the ledger was last read
  Step step_ = Step::survey;
  std::optional<ReportQueue> report_;  // the last one
  Time alive_from_{};

  // Each is one chance in so many.
  int left_out_in_ = dice_.pick({3, 1000, 1000});  // that Slurm does not have a node
  int death_in_ = dice_.pick({15, 100, 100});      // that a step is the controller's last for a while
  int used_in_ = dice_.pick({1, 4, 1000});         // that a report finds a job in a booking
  std::map<std::string, bool> wanted_;             // by node: whether Slurm is to have it
};

}  // namespace berth::model
