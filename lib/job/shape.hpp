#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail {

// Three kinds of number that must not be mixed. A plain `int` is a rank within a communicator.
enum class ProcessId : std::int32_t {};
enum class ThreadIndex : std::int32_t {};
enum class WorldRank : std::int32_t {};

constexpr int number(ProcessId process) { return static_cast<int>(process); }
constexpr int number(ThreadIndex thread) { return static_cast<int>(thread); }
constexpr int number(WorldRank rank) { return static_cast<int>(rank); }

inline constexpr int max_threads = 4096;
inline constexpr int max_lanes = 64;
/// A communicator's context holds a world rank in this many bits.
inline constexpr int world_rank_bits = 24;

/// The ranks of one process.
struct Siblings {
  /// Nothing for a rank of another process, or a wildcard.
  [[nodiscard]] std::optional<ThreadIndex> thread_of(WorldRank rank) const {
    const int thread = number(rank) - number(first);
    if (static_cast<unsigned>(thread) >= static_cast<unsigned>(count)) return std::nullopt;
    return ThreadIndex{thread};
  }

  WorldRank first;
  int count;
};

/// Where every rank of the job lives. Ranks are numbered process by process.
class Shape {
 public:
  /// Takes each process's thread count and the number of its node.
  Shape(std::span<const int> threads, std::vector<int> nodes);

  [[nodiscard]] int processes() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] int ranks() const { return first_ranks_.back(); }
  [[nodiscard]] int most_threads() const { return most_threads_; }
  [[nodiscard]] int threads(ProcessId process) const {
    return first_ranks_[number(process) + 1] - first_ranks_[number(process)];
  }
  [[nodiscard]] int node(ProcessId process) const { return nodes_[number(process)]; }

  [[nodiscard]] WorldRank rank_at(ProcessId process, ThreadIndex thread) const {
    return WorldRank{first_ranks_[number(process)] + number(thread)};
  }
  [[nodiscard]] ProcessId process_of(WorldRank rank) const { return homes_[number(rank)]; }
  [[nodiscard]] ThreadIndex thread_of(WorldRank rank, ProcessId process) const {
    return ThreadIndex{number(rank) - first_ranks_[number(process)]};
  }
  [[nodiscard]] ThreadIndex thread_of(WorldRank rank) const {
    return thread_of(rank, process_of(rank));
  }

 private:
  std::vector<int> first_ranks_;  ///< One for each process, and then the total.
  std::vector<ProcessId> homes_;  ///< One for each rank.
  std::vector<int> nodes_;
  int most_threads_ = 0;
};

}  // namespace weft::detail
