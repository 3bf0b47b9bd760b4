#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <weft/exchange.hpp>

#include "lib/halo/local_neighbours.hpp"
#include "lib/halo/remote_neighbours.hpp"
#include "lib/halo/strided_fields.hpp"
#include "lib/util/task.hpp"

namespace weft::detail::halo {

/// One rank's part of an `Exchange`. A round is a task of the rank, so any Weft wait advances it.
class Plan {
 public:
  using Box = std::array<std::int64_t, 3>;  ///< Its entries along x, which varies fastest, y and z.

  Plan(const Comm& comm, std::span<const Neighbour> neighbours, CallSite site);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  [[nodiscard]] Endpoint& endpoint() const { return endpoint_; }

  /// From now on, a view in several dimensions must have the rows and planes of this box.
  void expect_box(const Box& box) { box_ = box; }

  void begin(ExchangeMode mode, RunQueue* queue, std::span<const Field> fields);
  [[nodiscard]] bool test();
  void end(CallSite site);

 private:
  void connect(CallSite site);
  Task drive();
  void wait_for_round(const Call& call);
  [[nodiscard]] bool advance();

  Comm comm_;  ///< A duplicate, for the plan's own messages.
  Communicator& communicator_;
  Context programs_context_;  ///< That of the communicator which a hang report speaks of.
  Endpoint& endpoint_;
  AgreedLists links_;
  std::vector<bool> is_remote_;                   ///< By link.
  std::array<std::unique_ptr<Route>, 3> routes_;  ///< By mode, made at first use.
  std::optional<Box> box_;
  Round round_;
  Mover mover_;
  StridedFields strided_{endpoint_.devices(), round_, mover_.queue()};
  LocalNeighbours local_;
  RemoteNeighbours remote_;

  Route* route_ = nullptr;  ///< Null unless a round has begun.
  bool offered_ = false;
  RunQueue queue_;  ///< The program's, during a device round that has one.
  Task task_;
};

}  // namespace weft::detail::halo
