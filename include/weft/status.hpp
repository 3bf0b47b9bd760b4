#pragma once

#include <cstdint>

namespace weft {

/// A message tag, from 0 to 2^31 - 1 whatever the MPI library's own bound is.
struct Tag {
  constexpr Tag() = default;
  constexpr explicit Tag(int tag) : value(tag) {}
  friend constexpr bool operator==(Tag, Tag) = default;

  int value = 0;
};

// These are far from zero, so that a rank computed as -1 is an error and not a wildcard.
inline constexpr int any_source = -1'000'000'001;
/// A message to or from `no_rank` completes at once and carries nothing.
inline constexpr int no_rank = -1'000'000'002;
/// Passed to `Comm::split` by a rank that joins no communicator.
inline constexpr int no_color = -1'000'000'003;
inline constexpr Tag any_tag{-1'000'000'004};

/// Describes a received or probed message. Sends, collectives and cancelled receives give the
/// default.
struct Status {
  int source = no_rank;
  Tag tag = any_tag;
  std::int64_t bytes = 0;

  /// The number of whole elements in the message.
  template <class T>
  [[nodiscard]] constexpr std::int64_t count() const {
    return bytes / static_cast<std::int64_t>(sizeof(T));
  }
};

/// The source line of a call, for errors and hang reports. Leave it to its default, or pass your
/// own caller's from a wrapper.
struct CallSite {
  static constexpr CallSite here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }

  const char* file;
  int line;
};

}  // namespace weft
