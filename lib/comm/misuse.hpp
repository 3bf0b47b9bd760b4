#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>

#include "lib/comm/communicator.hpp"

namespace weft::detail {

/// Such as " at solver.cpp:41", or nothing.
std::string place_of(const Call& call);
/// Such as "send on rank 3 at solver.cpp:41".
std::string describe(const Communicator& communicator, const Call& call);

[[noreturn]] void throw_misuse(const Communicator& communicator, const Call& call,
                               const std::string& cause);

/// Throws `UsageError`, naming the call and the rank.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void misuse(const Communicator& communicator,
                                                   const Call& call,
                                                   fmt::format_string<const Values&...> text,
                                                   const Values&... values) {
  throw_misuse(communicator, call, fmt::format(text, values...));
}

[[noreturn, gnu::cold, gnu::noinline]] void throw_empty_communicator(Call call);

/// `role` says what the rank is in the call, such as "destination".
inline void check_rank(const Communicator& communicator, const Call& call, const char* role,
                       int rank) {
  if (static_cast<unsigned>(rank) >= static_cast<unsigned>(communicator.size())) {
    misuse(communicator, call, "{} {} is not a rank from 0 to {}", role, rank,
           communicator.size() - 1);
  }
}

[[gnu::noinline]] void check_queue(Communicator& communicator, const Call& call,
                                   const RunQueue& queue);

inline bool overlap(std::span<const std::byte> a, std::span<const std::byte> b) {
  const std::less<> before;
  return before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size()) &&
         !a.empty() && !b.empty();
}

}  // namespace weft::detail
