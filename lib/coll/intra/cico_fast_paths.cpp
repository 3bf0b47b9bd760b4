#include "lib/coll/intra/cico_fast_paths.hpp"

#include <array>

#include "lib/coll/intra/intra_algorithms.hpp"
#include "lib/comm/misuse.hpp"

namespace weft::detail {
namespace {

[[gnu::noinline]] void wait_for_slot(CollectiveCommunicator& communicator, const Call& call,
                                     int member) {
  const LocalGroup& local = communicator.by_process();
  communicator.endpoint().wait_until(
      call, [&] { return local.has_published(member); },
      [&](WaitForEdges& edges) {
        edges.add_partner(communicator.context(), communicator.world_rank(member));
      });
}

bool is_few_idle_threads(CollectiveCommunicator& communicator) {
  const int members = communicator.by_process().size();
  return members == communicator.size() && members <= cico::most_members_that_all_read &&
         members > 1 && communicator.queued().empty();
}

bool is_plain_host_call(CollectiveCommunicator& communicator, const CollectiveCall& described,
                        const RunQueue* queue) {
  if (communicator.allows_fast_paths(false)) return true;
  const Devices& devices = communicator.endpoint().devices();
  return communicator.allows_fast_paths(true) && queue == nullptr &&
         !devices.in_device_memory(described.input) && !devices.in_device_memory(described.output);
}

bool has_short_operands(const CollectiveCall& described) {
  assert(!has_layouts(described));
  std::byte* const input = described.input.data;
  std::byte* const output = described.output.data;
  const std::int64_t bytes = described.input.bytes;
  return bytes <= max_short_bytes && described.output.bytes == bytes &&
         (input == output || !overlap(bytes_at(input, bytes), bytes_at(output, bytes)));
}

/// One step on the shared segment, in which each member may publish its operand.
class ShortStep {
 public:
  ShortStep(CollectiveCommunicator& communicator, const CollectiveCall& described, const Call& call)
      : communicator_(communicator),
        endpoint_(communicator.endpoint()),
        local_(communicator.by_process()),
        described_(described),
        call_(call),
        bytes_(described.input.bytes),
        count_(how_many(bytes_, described.input.element_bytes)),
        signature_(communicator.add_to_history(signature_of(described))) {
    local_.declare(only_host);
    local_.next_step();
  }

  void publish() {
    copy_short(local_.draft(bytes_), described_.input.data, bytes_);
    local_.publish(Slot::Form::data, signature_, bytes_);
  }

  /// Folds `operand(0)` to `operand(terms - 1)` into the output, and ends the step.
  template <class Operand>
  void fold(int terms, Operand operand) {
    endpoint_.processes().flush();
    std::byte* const output = described_.output.data;
    const Reduction& reduction = described_.reduction;
    const std::byte* left = terms > 0 ? operand(0) : nullptr;
    for (int term = 1; term < terms; ++term, left = output) {
      const std::byte* right = operand(term);
      call_operator([&] { reduction.combine(reduction.state, output, left, right, count_); });
    }
    if (terms == 1) copy_short(output, left, bytes_);
    if (terms == 0) call_operator([&] { reduction.identity(reduction.state, output, count_); });
    local_.finish_step();
    endpoint_.progress_if_busy();
  }

  [[nodiscard]] const std::byte* published_by(int member) const {
    const bool may_spin = !endpoint_.oversubscribed() && !endpoint_.is_busy();
    if (!local_.has_published(member) && !(may_spin && local_.publishes_soon(member)))
      wait_for_slot(communicator_, call_, member);
    const Slot& slot = local_.slot(member);
    if (slot.signature != signature_ || slot.form != Slot::Form::data || slot.bytes != bytes_)
      fail_disagreeing(communicator_, call_, member, signature_parts);
    return slot.payload.data();
  }

 private:
  template <class Function>
  void call_operator(Function function) const {
    try {
      if (bytes_ > 0) function();
    } catch (...) {
      endpoint_.fail_with_current_exception();
    }
  }

  CollectiveCommunicator& communicator_;
  Endpoint& endpoint_;
  LocalGroup& local_;
  const CollectiveCall& described_;
  const Call& call_;
  std::int64_t bytes_;
  std::int64_t count_;
  std::uint16_t signature_;
};

}  // namespace

[[gnu::flatten]] bool fast_allreduce(CollectiveCommunicator& communicator,
                                     const CollectiveCall& described, const Call& call,
                                     const RunQueue* queue) {
  LocalGroup& local = communicator.by_process();
  if (!is_few_idle_threads(communicator) || !local.has_room_next()) return false;
  if (described.kind == CollectiveKind::allreduce && !has_short_operands(described)) return false;
  if (!is_plain_host_call(communicator, described, queue)) return false;
  ShortStep step(communicator, described, call);
  step.publish();
  step.fold(local.size(), [&](int member) { return step.published_by(member); });
  local.heard_from_all();
  return true;
}

[[gnu::flatten, gnu::noinline]] bool fast_scan(CollectiveCommunicator& communicator,
                                               const CollectiveCall& described, const Call& call,
                                               const RunQueue* queue) {
  const LocalGroup& local = communicator.by_process();
  const bool has_readers = local.me() + 1 < local.size();
  if (!is_few_idle_threads(communicator) || (has_readers && !local.has_room_next()) ||
      !has_short_operands(described) || !is_plain_host_call(communicator, described, queue) ||
      (described.kind == CollectiveKind::exscan && described.reduction.identity == nullptr)) {
    return false;
  }
  // The input may be the output, which the fold writes before it gets to this rank's term.
  alignas(max_short_bytes) std::array<std::byte, max_short_bytes> own;
  copy_short(own.data(), described.input.data, described.input.bytes);
  ShortStep step(communicator, described, call);
  if (has_readers) step.publish();
  step.fold(local.me() + (described.kind == CollectiveKind::scan ? 1 : 0),
            [&](int member) -> const std::byte* {
              if (member == local.me()) return own.data();
              local.read_ahead(member);
              return step.published_by(member);
            });
  return true;
}

}  // namespace weft::detail
