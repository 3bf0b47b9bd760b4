#pragma once

#include <cstddef>
#include <cstdint>

#include <weft/array.hpp>
#include <weft/event.hpp>
#include <weft/run_queue.hpp>
#include <weft/runner.hpp>

#include "lib/halo/pack_buffer.hpp"
#include "lib/halo/round.hpp"
#include "lib/halo/route.hpp"
#include "lib/p2p/devices.hpp"

namespace weft::detail::halo {

/// Room for every neighbour message's entries, field after field. It only ever grows.
class StagingArea {
 public:
  /// `queue` is empty on a back end that has only host memory.
  void reserve(RunQueue& queue, Memory memory, std::int64_t entries, const Round& round);

  [[nodiscard]] std::byte* at(const RoundField& field, std::int64_t entry) const {
    return data_ + rows_ * field.bytes_before + entry * field.entry_bytes;
  }

 private:
  PackBuffer plain_;
  Array<std::byte> pooled_;
  std::byte* data_ = nullptr;
  std::int64_t capacity_bytes_ = 0;
  std::int64_t rows_ = 0;
};

/// How a neighbour in this process offers its entries.
enum class OfferForm : std::uint8_t {
  packed,  ///< As one block for each field.
  fields,  ///< As its fields themselves, to be gathered from.
};

/// Moves a round's entries between the fields and whatever carries them, on the host or in kernels.
/// Device work goes to a queue of its own, so that the program's kernels overlap with it.
class Mover {
 public:
  Mover(Devices& devices, const Round& round);

  /// Null unless the back end is asynchronous.
  [[nodiscard]] const Runner* asynchronous_runner() const { return queue_ ? &runner_ : nullptr; }

  /// Orders the round after `after`, if given, and packs what a device round does not lend.
  void start(Route& route, RunQueue* after);
  /// Whether the device has come far enough for the calls that use host memory. In a host round,
  /// everything is packed before anything is taken.
  [[nodiscard]] bool host_is_ready();

  /// Writes a neighbour message's entries to host memory, field after field.
  void pack(const NeighbourMessage& message, std::byte* to) const;
  /// A neighbour message's entries of one field in host memory, which lasts to the end of the
  /// round.
  [[nodiscard]] const std::byte* packed(const NeighbourMessage& message, const RoundField& field);
  /// Where a neighbour message's entries of one field are to be written, before `landed` is called.
  [[nodiscard]] std::byte* landing(const NeighbourMessage& message, const RoundField& field);
  [[gnu::noinline]] void landed(NeighbourMessage& message);
  /// Takes a neighbour message's entries from host memory.
  void take(NeighbourMessage& message, OfferForm form, const FieldAddresses& from);

  [[nodiscard]] bool lends_on_device(const NeighbourMessage& message) const {
    return route_->may_lend && message.reach == Reach::same_device;
  }
  /// Valid after `device_ready`.
  [[nodiscard]] const std::byte* packed_on_device(const NeighbourMessage& message,
                                                  const RoundField& field) const {
    return device_outbox_.at(field, message.first);
  }
  [[nodiscard]] const Event& device_ready() const { return device_ready_; }
  /// Queues the taking of a neighbour message's entries after `ready`, and records `taken` after
  /// that.
  void take_from_device(NeighbourMessage& message, OfferForm form, const FieldAddresses& from,
                        const Event& ready, Event& taken);
  /// The round is not finished before a neighbour's read is.
  void finish_after(const Event& taken) { queue_.wait(taken); }

  /// Once every neighbour message has arrived, puts what is still in an inbox into the fields. A
  /// host round calls it until it returns true.
  [[nodiscard]] bool finish();
  /// In a device round, the point at which the fields are complete.
  [[nodiscard]] const Event& finished() const { return finished_; }

 private:
  void start_on_device();
  void finish_on_device();
  void finish_on_host();
  [[gnu::noinline]] StagingArea& host_inbox();
  [[nodiscard]] bool lands_in_place(const NeighbourMessage& message) const;

  Devices& devices_;
  Runner runner_;
  const Round& round_;
  Route* route_ = nullptr;
  bool host_ready_ = false;
  bool host_round_uses_device_ = false;
  Event program_ready_;
  Event device_ready_;
  Event host_gate_;
  Event finished_;
  StagingArea host_outbox_;
  StagingArea host_inbox_;
  StagingArea device_outbox_;
  StagingArea device_inbox_;
  RunQueue queue_;
};

}  // namespace weft::detail::halo
