#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <weft/options.hpp>

namespace weft::detail {

/// `Options` after the environment and the defaults have filled them in, and the library's own
/// sizes, which only tests change.
struct Settings {
  std::optional<int> threads;  ///< Unset until placement knows the share of cores.
  std::string backend = "host";
  int cores_per_rank = 1;
  std::optional<int> device;
  bool bind = true;
  int lanes = 1;
  std::optional<int> tag_ub;
  std::optional<bool> probe;
  std::optional<bool> gpu_aware_mpi;
  std::optional<std::chrono::duration<double>> timeout;
  bool check = false;
  bool stats = false;
  std::string trace;  ///< A path, or empty.
  int trace_events = 200'000;
  std::optional<std::int64_t> stack_bytes;
  [[nodiscard]] bool has_observers() const { return stats || !trace.empty(); }

  /// Longer messages between threads are copied once, after they are matched. It is below 64 KiB.
  std::int64_t local_eager_limit_bytes = 4096;
  /// What one rank may have sent eagerly to another that has not received it yet. Each message
  /// counts as its payload plus `message_overhead_bytes`.
  std::int64_t local_credit_bytes = std::int64_t{256} << 10;
  std::int64_t remote_credit_bytes = std::int64_t{1} << 20;
  /// How often a rank that waits looks for rings to shrink.
  std::chrono::milliseconds ring_trim_interval{250};
  /// The pieces in which device memory is staged on its way between processes.
  std::int64_t staging_chunk_bytes = std::int64_t{2} << 20;
  /// The pieces in which host memory with gaps is packed on its way between processes.
  std::int64_t packing_chunk_bytes = std::int64_t{128} << 10;
  /// Collectives work through this much at a time, which bounds their scratch memory.
  std::int64_t collective_chunk_bytes = std::int64_t{1} << 20;
  /// Whether another process has a back end with devices.
  bool others_have_devices = false;
  /// How long nothing must happen to a waiting rank before it takes part in a proof of deadlock.
  std::chrono::milliseconds deadlock_patience{1000};
  /// Whether such proofs may cross between processes.
  bool inquiries = true;
  /// Whether a rank stops spinning while other threads want its CPU.
  bool adapts_to_contention = true;
  /// Every counter starts here, cut to its width, so that a test can start just below the wrap.
  std::uint64_t counter_start = 0;
};

inline constexpr std::int64_t message_overhead_bytes = 128;

/// Throws `UsageError`, naming the field or variable, for a bad value.
Settings resolve_settings(const Options& options);
/// Just the threads or the lanes, which are needed before MPI starts.
std::optional<int> resolve_threads(const Options& options);
int resolve_lanes(const Options& options);
/// A warning about the `WEFT_` variables that nothing reads. Empty if there are none.
std::string warn_of_unknown_variables();

/// What a process shows the others of its environment.
struct GivenVariables {
  int node = 0;
  std::uint64_t set = 0;  ///< From `given_variables`.
};
/// A bit for each `WEFT_` variable that is set in this process.
std::uint64_t given_variables();
/// A warning about variables that every process of the first node has, and no other. Empty if there
/// are none.
std::string warn_of_variables_left_behind(std::span<const GivenVariables> processes);

}  // namespace weft::detail
