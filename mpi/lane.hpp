#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "lib/support/memory.hpp"
#include "lib/transport.hpp"
#include "mpi/library.hpp"

namespace weft::detail {

/// A communicator with a ring of posted wildcard receives.
///
/// MPI matches them in the order posted, but may complete them in any. So only the oldest is ever
/// tested, and it is posted again at the tail.
///
/// A lane that probes posts nothing ahead. It is slower, and is for libraries that lose wildcard
/// receives.
class alignas(separation_bytes) Lane {
 public:
  struct Received {
    int source;
    int tag;
    std::span<const std::byte> bytes;
  };

  Lane(MpiComm comm, bool probes);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  [[nodiscard]] MPI_Comm comm() const { return comm_.get(); }

  /// The bytes last until the next call, which is also when their receive is posted again: after
  /// the reply has gone, and not before.
  std::optional<Received> receive();

 private:
  static constexpr std::size_t depth = 32;
  using Buffers = std::array<std::array<std::byte, max_packet_bytes>, depth>;

  [[gnu::noinline]] bool has_probed();

  MpiComm comm_;
  std::unique_ptr<Buffers> buffers_;
  std::array<MPI_Request, depth> requests_{};
  std::size_t oldest_ = 0;
  bool lent_ = false;  ///< The oldest has completed, and the caller has its bytes.
  bool probes_;        ///< Only the first request and buffer are then used.
};

/// MPICH 5.0.2 on UCX never completes a receive from `MPI_ANY_SOURCE` if its message had already
/// come from another node. Nothing tells which releases do that, so all on UCX count.
/// `library` is the text of `MPI_Get_library_version`.
[[nodiscard]] bool loses_wildcard_receives(std::string_view library);

}  // namespace weft::detail
