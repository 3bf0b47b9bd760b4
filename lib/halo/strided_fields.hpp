#pragma once

#include <list>
#include <span>
#include <vector>

#include "lib/halo/round.hpp"
#include "lib/halo/route.hpp"
#include "lib/p2p/devices.hpp"
#include "runtime/interface/move_batch.hpp"

namespace weft::detail::halo {

/// Lets a round use fields that have gaps. Each gets a contiguous stand-in with the same indices,
/// so neighbours need not know its layout. Only the entries that the route names are ever copied.
class StridedFields {
 public:
  /// `queue` is the plan's own, and is empty if the back end has no devices.
  StridedFields(Devices& devices, Round& round, RunQueue& queue)
      : devices_(devices), round_(round), queue_(queue) {}

  /// Puts stand-ins of so many entries in the round, for those of its fields that need one.
  void substitute(std::span<const Field> fields, const Route& route, std::int64_t entries) {
    active_.clear();
    for (std::size_t f = 0; f < fields.size(); ++f) {
      if (fields[f].buffer.layout != nullptr) add(f, fields[f], route, entries);
    }
  }
  [[nodiscard]] bool any() const { return !active_.empty(); }

  /// These copy what the round reads to the stand-ins, and what it wrote back. In a device round,
  /// each queues one kernel.
  void load();
  void store();

 private:
  /// The same elements, as indices from a field's first element and in its stand-in.
  struct Elements {
    IndexList in_field;
    IndexList in_stand_in;
    HostMove move;
  };
  /// What one route needs of the fields that have one layout.
  struct Translation {
    const Route* route;
    Layout layout;
    std::int64_t width;
    std::int64_t element_bytes;
    Elements read{};
    Elements written{};
  };
  struct Active {
    std::byte* field;
    std::byte* stand_in;
    Translation* translation;
  };
  struct StandIn {
    Scratch memory;
    std::int64_t bytes = 0;
    bool on_device = false;
  };

  [[gnu::noinline]] void add(std::size_t number, const Field& field, const Route& route,
                             std::int64_t entries);
  Translation& translation_for(const Field& field, const Route& route);
  static void list_elements(Elements& elements, Indices entries, const Translation& translation);

  Devices& devices_;
  Round& round_;
  RunQueue& queue_;
  std::vector<Active> active_;
  std::vector<StandIn> stand_ins_;       ///< By the field's number in the call.
  std::list<Translation> translations_;  ///< The most recently used is first.
  MoveBatch moves_;
};

}  // namespace weft::detail::halo
