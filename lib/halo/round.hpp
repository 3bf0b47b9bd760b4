#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include <weft/detail/field.hpp>
#include <weft/runner.hpp>

#include "lib/halo/neighbour_lists.hpp"
#include "lib/wire/transport.hpp"

namespace weft::detail::halo {

struct RoundField {
  std::byte* data;
  std::int64_t entry_bytes;
  std::int64_t bytes_before;  ///< The sum of the earlier fields' `entry_bytes`.
  ScalarType scalar;
};

/// One address for each field.
using FieldAddresses = std::array<const std::byte*, max_fields>;

/// Begins the first message to a neighbour in another process.
struct HaloHeader {
  std::uint64_t signature;
  std::int64_t followers;  ///< The number of messages after this one.
};

/// One use of a plan, from `begin` to `end`.
struct Round {
  /// Takes the arguments of a `begin`. Returns what is wrong with them, or nothing.
  [[nodiscard]] std::string describe(ExchangeMode new_mode, std::span<const Field> new_fields,
                                     const AgreedLists& links, const Runner* asynchronous_runner);

  [[nodiscard]] std::span<const RoundField> fields() const { return {storage.data(), count}; }
  /// Whether so many entries, with a header, fit in an eager message between processes.
  [[nodiscard]] bool is_short(std::int64_t entries) const {
    return std::int64_t{sizeof(HaloHeader)} + entries * entry_bytes <= remote_eager_limit_bytes;
  }

  std::uint64_t number = 0;
  /// Sums up the mode and the fields' types and widths, on which neighbours must agree.
  std::uint64_t signature = 0;
  std::int64_t entry_bytes = 0;  ///< Of all the fields together.
  ExchangeMode mode = ExchangeMode::update;
  bool on_device = false;
  int disagreeing_rank = no_rank;  ///< A neighbour whose signature differed.
  std::size_t count = 0;
  std::array<RoundField, max_fields> storage{};
};

}  // namespace weft::detail::halo
