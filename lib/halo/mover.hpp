#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/detail/buffer.hpp>
#include <weft/event.hpp>
#include <weft/run_queue.hpp>
#include <weft/runner.hpp>

#include "lib/halo/round.hpp"
#include "lib/halo/route.hpp"
#include "lib/halo/staging_area.hpp"
#include "lib/p2p/devices.hpp"
#include "runtime/interface/move_batch.hpp"

namespace weft::detail::halo {

/// How a neighbour in this process offers entries in host memory.
enum class OfferForm : std::uint8_t {
  packed,  ///< As one block for each field.
  fields,  ///< As its fields themselves, to be gathered from.
};

/// Moves a round's entries between the fields and whatever carries them, on the host or in kernels.
/// Device work goes to a queue of its own, so that the program's kernels overlap with it.
///
/// In a device round, one kernel packs every field for every neighbour, and one unpacks them. They
/// use a short message's pinned memory directly. A long one is copied to and from pinned memory,
/// unless the transport takes it from the device.
class Mover {
 public:
  Mover(Devices& devices, const Round& round);

  /// Null unless the back end is asynchronous.
  [[nodiscard]] const Runner* asynchronous_runner() const { return queue_ ? &runner_ : nullptr; }

  /// Orders the round after `after`, if given. A device round goes on to `pack_into` and
  /// `launch_packing`.
  void start(Route& route, RunQueue* after);
  /// Adds a neighbour message of this process to the packing. `block` is free after `last_read`.
  void pack_into(StagingArea& block, const NeighbourMessage& message, const Event& last_read);
  /// Adds the neighbour messages of other processes, and queues the kernel.
  void launch_packing();
  [[nodiscard]] const Event& packed_on_device() const { return packed_; }
  /// Whether a neighbour message leaves or reaches device fields through host memory.
  [[nodiscard]] bool is_staged(const NeighbourMessage& message) const {
    return round_.on_device && message.is_remote && !bypasses_host(message);
  }
  /// Whether the device has come far enough for the calls that use host memory. In a host round,
  /// everything is packed before anything is taken.
  [[nodiscard]] bool host_is_ready();

  /// Writes a neighbour message's entries to host memory, field after field.
  void pack(const NeighbourMessage& message, std::byte* to);
  /// A long neighbour message's entries of one field, which last to the end of the round.
  [[nodiscard]] Buffer packed(const NeighbourMessage& message, const RoundField& field);
  /// Where a long neighbour message's entries of one field go, before `landed` is called.
  [[nodiscard]] Buffer landing(const NeighbourMessage& message, const RoundField& field);
  [[gnu::noinline]] void landed(NeighbourMessage& message);
  /// Takes a neighbour message's entries from host memory.
  void take(NeighbourMessage& message, OfferForm form, const FieldAddresses& from);

  /// Takes a neighbour message's entries from a neighbour's device, after `ready`. `spare` gets a
  /// copy if kernels cannot reach them. The block is in use until `finished`.
  void take_from_device(NeighbourMessage& message, const StagingArea& block, const Event& ready,
                        StagingArea& spare);

  /// Once every neighbour message has arrived, puts what is still in an inbox into the fields. A
  /// host round calls it until it returns true.
  [[nodiscard]] bool finish();
  /// The end of the round's work on the device. In a device round, the fields are then complete.
  [[nodiscard]] const Event& finished() const { return finished_; }
  /// For more work of a device round. If that follows `finish`, so must `extend_finish`.
  [[nodiscard]] RunQueue& queue() { return queue_; }
  void extend_finish() { queue_.record(finished_); }
  /// Waits for the queue, and gives it up.
  void close() { queue_ = RunQueue(); }

 private:
  [[nodiscard]] bool bypasses_host(const NeighbourMessage& message) const {
    return round_.on_device && transport_takes_device_memory_ && !round_.is_short(message.count);
  }
  /// On the `shared` back end, siblings that wait may take parts of a long copy.
  void copy(const HostMove& move, std::byte* to, const std::byte* from, std::int64_t entry_bytes) {
    constexpr std::int64_t least_shared_bytes = 64 << 10;
    if (sharing_queue_ && move.count() * entry_bytes >= least_shared_bytes) {
      copy_with_help(move, to, from, entry_bytes);
    } else {
      move.copy(to, from, entry_bytes);
    }
  }
  [[gnu::noinline]] void copy_with_help(const HostMove& move, std::byte* to, const std::byte* from,
                                        std::int64_t entry_bytes);
  void add_gathers(const StagingArea& to, std::int64_t place, IndexList& indices,
                   std::int64_t first, std::int64_t count);
  void copy_fields(const StagingArea& to, const StagingArea& from, std::int64_t first,
                   std::int64_t count);
  void add_arrival(const NeighbourMessage& message, const StagingArea& from, std::int64_t place);
  void add_sums();
  void finish_on_device();
  void finish_on_host();
  [[gnu::noinline]] StagingArea& host_inbox();
  [[nodiscard]] bool lands_in_place(const NeighbourMessage& message) const;

  Devices& devices_;
  Runner runner_;
  const Round& round_;
  Route* route_ = nullptr;
  bool transport_takes_device_memory_;
  bool host_ready_ = false;
  bool host_round_uses_device_ = false;
  Event program_ready_;
  Event packed_;
  Event host_gate_;
  Event finished_;
  StagingArea host_outbox_;
  StagingArea host_inbox_;
  StagingArea device_outbox_;
  StagingArea device_inbox_;
  MoveBatch moves_;
  RunQueue sharing_queue_;
  RunQueue queue_;
};

}  // namespace weft::detail::halo
