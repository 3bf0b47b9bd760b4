#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>

#include "lib/comm/communicator.hpp"

namespace weft::detail {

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

/// Refuses a buffer that is to be written, if it has some byte twice. `name` is its role.
inline void check_output_layout(const Communicator& communicator, const Call& call,
                                const char* name, const Buffer& data) {
  if (data.layout != nullptr && overlaps_itself(*data.layout)) [[unlikely]]
    misuse(communicator, call, "the strides of {} put two of its elements in one place", name);
}

/// For an observed rank. The checking mode refuses a buffer that overlaps a pending receive's.
void check_receive_buffer(const Communicator& communicator, const Call& call, const Buffer& data);

}  // namespace weft::detail
