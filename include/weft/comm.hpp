#pragma once

#include <utility>

#include <weft/detail/uneven_collectives.hpp>

namespace weft {

class Runner;

/// A communicator's messages and collectives, ordered in a queue: each starts after the work
/// already there, and once it is reported complete, work queued afterwards runs after it. This is a
/// view, valid while its `Comm` and its `RunQueue` stay where they are.
class QueuedComm : public detail::UnevenCollectives {
 private:
  friend class Comm;
  QueuedComm(const detail::UnevenCollectives& comm, RunQueue& queue) : UnevenCollectives(comm) {
    queue_ = &queue;
  }
};

/// One rank's handle on a group of ranks. Messages on different communicators never meet.
/// Destroying one is not collective, and its pending requests stay valid.
class WEFT_API Comm : public detail::UnevenCollectives {
 public:
  /// An empty communicator, as `split` returns for `no_color`. Every call on it throws.
  Comm() = default;
  Comm(Comm&& other) noexcept { swap(other); }
  Comm& operator=(Comm&& other) noexcept {
    Comm(std::move(other)).swap(*this);
    return *this;
  }
  ~Comm();

  explicit operator bool() const { return communicator_ != nullptr; }

  /// The number, within the whole job, of the process that holds a rank of this communicator.
  [[nodiscard]] int process_of(int rank) const;
  /// That rank's thread index within its process.
  [[nodiscard]] int thread_of(int rank) const;
  /// The calling rank's runner, on the device chosen for it.
  [[nodiscard]] Runner& runner() const;

  [[nodiscard]] QueuedComm on(RunQueue& queue) const { return {*this, queue}; }

  /// Collective. Ranks of one `color`, which is not negative, form a communicator, ordered by `key`
  /// and then by their rank here.
  [[nodiscard]] Comm split(int color, int key = 0, CallSite site = CallSite::here()) const;
  /// Collective. The same ranks, with separate messages.
  [[nodiscard]] Comm dup(CallSite site = CallSite::here()) const;
  /// Collective. The ranks that share the caller's process.
  [[nodiscard]] Comm process_local(CallSite site = CallSite::here()) const;
  /// Collective. The ranks that share the caller's node.
  [[nodiscard]] Comm node_local(CallSite site = CallSite::here()) const;

 private:
  void swap(Comm& other) noexcept { std::swap<detail::UnevenCollectives>(*this, other); }
};

/// While one is alive, the rank's small messages for each other process are held back and travel
/// as one. Any call that waits or tests sends them, and so does the end of the outermost batch.
class [[nodiscard]] WEFT_API Batch {
 public:
  explicit Batch(const Comm& comm);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  /// Sends what is held back now.
  void flush();

 private:
  detail::Communicator* communicator_;
};

}  // namespace weft
