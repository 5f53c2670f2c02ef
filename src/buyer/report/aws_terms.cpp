#include "buyer/report/aws_terms.h"

#include <algorithm>
#include <functional>

#include "buyer/fee_tag.h"
#include "buyer/orders/checkout.h"
#include "buyer/tags.h"
#include "client/parallel.h"
#include "client/ultraserver.h"

namespace berth::buyer {
namespace {

constexpr std::size_t kLookUpsAtOnce = 8;

// Each UltraServer of a purchase is a reservation, with its share of the fee.
OrderedBlock block_bought_by(const Order& order, const Purchase& purchase, const std::string& id) {
  const PlanStep& step = purchase.step;
  const int shares = step.in_racks ? step.count : 1;
  return {.reservation = {.id = id,
                          .instance_type = step.instance_type,
                          .region = step.region,
                          .is_block = true,
                          .size = step.count / shares,
                          .start = step.span.start,
                          .end = step.span.end,
                          .tags = tags_for(order, purchase)},
          .is_paid = purchase.state == Purchase::State::held};
}

// Asks once for all holdings that have the same key, several keys at a time.
void for_each_kind(std::span<AwsHolding> holdings,
                   const std::function<std::string(const AwsHolding&)>& key_of,
                   const std::function<void(const std::vector<AwsHolding*>&)>& ask) {
  std::map<std::string, std::size_t> index_of;
  std::vector<std::vector<AwsHolding*>> kinds;
  for (AwsHolding& holding : holdings) {
    const std::string key = key_of(holding);
    if (key.empty()) continue;
    const auto [entry, is_new] = index_of.try_emplace(key, kinds.size());
    (is_new ? kinds.emplace_back() : kinds[entry->second]).push_back(&holding);
  }
  client::in_parallel(kinds.size(), kLookUpsAtOnce, [&](std::size_t i) { ask(kinds[i]); });
}

Outcome<double> gpus_in_each(providers::Provider& provider, const Reservation& reservation) {
  // EC2 may not describe the instances of an UltraServer.
  for (const client::UltraServer& rack : client::known_ultraservers()) {
    if (rack.member == reservation.instance_type)
      return static_cast<double>(rack.accelerators) / rack.instances;
  }
  const auto hardware = BERTH_TRY(provider.hardware(reservation.region, reservation.instance_type));
  if (!hardware) return Failure{Failure::Kind::unsupported, "", "EC2 does not describe it"};
  if (!hardware->accelerators) return 0.0;
  const client::Accelerators& it = *hardware->accelerators;
  return it.count > 0 ? it.count : it.logical_count * it.partition_size;
}

Result<Money> on_demand_rate(providers::Provider& provider, const Reservation& reservation) {
  if (reservation.platform != kLinux || reservation.tenancy == "dedicated" ||
      !reservation.outpost_arn.empty())
    return fail("Berth reads prices only for Linux on AWS's shared hardware");
  return provider.hourly_rate(reservation.instance_type, reservation.region, reservation.zone);
}

Outcome<std::vector<Prepayment>> extensions_of(providers::Provider& provider, const Reservation& block) {
  std::vector<Prepayment> payments;
  for (const client::BlockExtension& it : BERTH_TRY(provider.extension_history(block.region, block.id))) {
    if (client::payment_of(it) == client::Payment::failed) continue;
    if (!it.start || !it.end) return Failure{Failure::Kind::unreachable, "", "one of them has no dates"};
    payments.push_back({{*it.start, *it.end}, Money{it.upfront_fee_micros}});
  }
  return payments;
}

// The fee in its tag pays for a block up to its first extension.
void look_up_payments(providers::Provider& provider, const OrderedBlocks& ordered, AwsHolding& block) {
  const Result<Money> fee = fee_in_tag(block.reservation);
  const bool has_fee = fee && *fee > Money();
  const auto extensions = extensions_of(provider, block.reservation);
  if (extensions) block.payments = *extensions;
  block.has_gap = block.has_gap || is_gap(extensions);
  const auto noted = ordered.find(block.reservation.id);
  if (block.payments.empty() && noted != ordered.end()) block.payments = noted->second.extensions;

  Span first = block.span;
  if (const Result<Duration> paid_for = parse_duration(tag_of(block.reservation, kPaidForTag))) {
    first.end = std::min(first.end, first.start + *paid_for);
  } else if (!extensions) {
    first = {};
  }
  for (const Prepayment& extension : block.payments) first.end = std::min(first.end, extension.span.start);
  // No block is free, so 0 is a fee that was left out.
  std::erase_if(block.payments, [](const Prepayment& it) { return it.fee == Money(); });
  if (has_fee) block.payments.push_back({first, *fee});

  if (!fee && block.reservation.tags.contains(kCostTag)) {
    block.why_no_cost = fee.error().message;
  } else if (!has_fee) {
    block.why_no_cost = fmt::format("AWS does not reveal a block's fee; tag the block {}=DOLLARS", kCostTag);
  } else {
    block.why_no_cost = extensions ? "no fee is known for the later part of a block"
                                   : "a block's extensions could not be read: " + extensions.error().message;
  }
}

}  // namespace

OrderedBlocks ordered_blocks(std::span<const Order> orders, const std::string& account) {
  OrderedBlocks blocks;
  std::vector<const PlanStep*> extensions;
  for (const Order& order : orders) {
    for (const Purchase& purchase : order.purchases) {
      if (order.account != account || !purchase.is_live()) continue;
      if (purchase.step.action == PlanStep::Action::extend) extensions.push_back(&purchase.step);
      if (purchase.step.action != PlanStep::Action::buy) continue;
      for (const std::string& id : purchase.step.reservation_ids())
        blocks.emplace(id, block_bought_by(order, purchase, id));
    }
  }
  for (const PlanStep* step : extensions) {
    const auto found = blocks.find(step->reservation_id);
    if (found == blocks.end()) continue;
    OrderedBlock& block = found->second;
    block.extensions.push_back({step->span, step->cost.value_or(Money())});
    block.reservation.end = std::max(block.reservation.end, std::optional(step->span.end));
  }
  return blocks;
}

void look_up_terms(providers::Provider& provider, const OrderedBlocks& ordered, Span ahead,
                   std::span<AwsHolding> holdings) {
  const auto type = [](const AwsHolding& it) { return "type " + it.reservation.instance_type; };
  for_each_kind(holdings, type, [&](const std::vector<AwsHolding*>& alike) {
    const Reservation& sample = alike.front()->reservation;
    const Outcome<double> gpus = gpus_in_each(provider, sample);
    for (AwsHolding* holding : alike) {
      if (gpus) {
        holding->gpus = *gpus;
      } else {
        holding->has_gap = is_gap(gpus);
        holding->why_no_gpus =
            fmt::format("the GPUs of {} are not known: {}", sample.instance_type, gpus.error().message);
      }
    }
  });
  const auto tariff = [&](const AwsHolding& holding) {
    const Reservation& it = holding.reservation;
    if (it.is_block || !holding.span.overlaps(ahead)) return std::string();
    return fmt::format("{} {} {} {} {}", it.instance_type, it.zone, it.platform, it.tenancy, it.outpost_arn);
  };
  for_each_kind(holdings, tariff, [&](const std::vector<AwsHolding*>& alike) {
    const Result<Money> rate = on_demand_rate(provider, alike.front()->reservation);
    for (AwsHolding* holding : alike) {
      if (rate) {
        holding->hourly_rate = *rate;
      } else {
        holding->why_no_cost = "the on-demand price is not known: " + rate.error().message;
      }
    }
  });
  client::in_parallel(holdings.size(), kLookUpsAtOnce, [&](std::size_t i) {
    if (holdings[i].reservation.is_block) look_up_payments(provider, ordered, holdings[i]);
  });
}

}  // namespace berth::buyer
