#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "lib/util/pool.hpp"
#include "lib/wire/transport.hpp"
#include "mpi/transport/library.hpp"

namespace weft::detail {

/// A communicator with a ring of posted wildcard receives.
///
/// MPI matches them in the order posted, but may complete them in any. So only the oldest is ever
/// tested, and it is posted again at the tail.
///
/// A long packet whose sender has gone away to compute could keep the oldest from completing. So
/// such a packet travels on a second communicator, and only an empty marker takes its place in the
/// ring. Until it has come, the later packets of the same process wait in a backlog.
///
/// A lane that probes posts nothing ahead, and is for libraries that lose wildcard receives. It
/// takes longer over each packet. But it knows a packet's source before the data has come, so it
/// puts a long one in a backlog by itself, and needs no marker.
class alignas(separation_bytes) Lane {
 public:
  /// It is filled in place. If it were returned, it would be copied in wider pieces than it was
  /// written in, which stalls the processor.
  struct Received {
    int source = 0;
    int tag = 0;
    std::span<const std::byte> bytes{};
  };

  struct Probing {
    bool here;
    bool everywhere;
  };

  /// Collective over `processes`.
  Lane(const MpiComm& processes, Probing probing);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  /// With tag 0, a packet is longer than one byte.
  [[nodiscard]] MPI_Request send(int to, int tag, std::span<const std::byte> bytes,
                                 bool attended) const;
  /// Starts a synchronous send that the peer ignores. Once it is matched, so is all before it.
  [[nodiscard]] MPI_Request say_goodbye(int to) const;

  /// Returns whether there is a packet. Its bytes last until the next call, which is also when
  /// their receive is posted again: after the reply has gone, and not before.
  [[nodiscard]] bool receive(Received& packet);
  /// Whether the last `receive` found nothing, and no packet is known to be on its way.
  [[nodiscard]] bool is_drained() const { return !lent_ && backlogs_.empty(); }

 private:
  static constexpr std::size_t depth = 32;
  static constexpr int own_tag = 0;
  using Buffers = std::array<std::array<std::byte, max_packet_bytes>, depth>;

  /// A packet in a backlog. Its tag and length are known once its request is null.
  struct Delayed {
    PooledBytes memory;
    MPI_Request request = MPI_REQUEST_NULL;
    int tag = 0;
    int bytes = 0;
  };

  int bytes_in(const MPI_Status& status);
  /// Starts to receive the next packet, if there is one.
  [[gnu::noinline]] bool probe();
  bool next_in_ring(Received& packet);
  [[gnu::noinline]] void delay(const Received& packet);
  [[gnu::noinline]] bool next_in_backlogs(Received& packet);

  // Senders read these.
  MpiComm comm_;
  MpiComm long_packets_;
  bool sends_markers_;

  alignas(separation_bytes) std::unique_ptr<Buffers> buffers_;
  std::array<MPI_Request, depth> requests_{};
  std::size_t oldest_ = 0;
  bool lent_ = false;  ///< The oldest has completed, and the caller has its bytes.
  bool probes_;        ///< Only the first request and buffer are then used.
  MPI_Status counted_{};
  int counted_bytes_ = -1;
  Pool pool_;
  std::pmr::map<int, std::pmr::list<Delayed>> backlogs_{&pool_};  ///< By process. None is empty.
  PooledBytes lent_from_backlog_;
};

/// Whether the lanes of a process that has peers on other nodes should probe. `library` is the text
/// of `MPI_Get_library_version`.
///
/// MPICH 5.0.2 on UCX never completes a receive from `MPI_ANY_SOURCE` if its message had already
/// come from another node. Nothing tells which releases do that, so all on UCX count. MPICH on OFI
/// posts such a receive to the adapter too, and waits to cancel it there for each packet from the
/// same node.
[[nodiscard]] bool should_probe(std::string_view library, bool has_peers_on_node);

}  // namespace weft::detail
