#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <weft/stats.hpp>

#include "lib/inspect/timeline.hpp"
#include "lib/p2p/operation.hpp"

namespace weft::detail {

struct LaunchRecord;

/// One rank's stats and trace. Only the rank's thread uses it, except to report a launch, and to
/// stop it and read it then.
class Observer {
 public:
  explicit Observer(Endpoint& endpoint);
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  ~Observer();

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] std::int64_t created_ns() const { return created_ns_; }

  /// It starts paused, and is paused for the library's own work between and after runs.
  void resume();
  void pause();
  [[nodiscard]] bool running() const { return running_; }
  /// Ends the open call and regions, and records no more. Any thread may call it. Returns false if
  /// it has been stopped before.
  bool stop();

  /// Calls may nest, and all that happens inside belongs to the outermost.
  void begin_call(const char* name);
  void end_call();
  void begin_region(std::string_view name);
  void end_region();

  /// Adds to the present call.
  void count_bytes(std::int64_t sent, std::int64_t received);
  void count_traffic(WorldRank to, std::int64_t bytes, bool staged);
  void mark_arrow(TraceEvent::What end, const Envelope& envelope);
  /// A receive counts when it ends, but for the call that began it and in the order of beginning,
  /// which is the order of matching.
  void begin_receive(const Operation& receive);
  void end_receive(const Operation& receive);
  void mark_help_given(WorldRank owner, std::int64_t start_ns, std::int64_t end_ns);
  void count_help_got(std::int64_t nanoseconds);

  [[nodiscard]] Stats stats() const;
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  /// A copy, as other threads may add to it.
  [[nodiscard]] Timeline launches() const;

 private:
  struct Tally {
    std::int64_t calls = 0;
    std::int64_t sent_bytes = 0;
    std::int64_t received_bytes = 0;
    std::int64_t nanoseconds = 0;
  };
  using Entry = ByName<Tally>::Entry;

  /// What has begun and not ended. The event is null if the trace had no room.
  struct Span {
    Entry* entry = nullptr;
    TraceEvent* event = nullptr;
    std::int64_t start_ns = 0;
  };

  static void finish(const Span& span);
  static std::vector<OperationStats> list(const ByName<Tally>& tallies);
  void add_launch(const LaunchRecord& record);

  Endpoint& endpoint_;
  /// Guards all down to `timeline_` against `stop`, after which none of it changes.
  mutable std::mutex mutex_;
  bool stopped_ = false;
  std::int64_t created_ns_ = now_nanoseconds();
  std::int64_t resumed_ns_ = 0;
  std::int64_t earlier_runs_ns_ = 0;
  bool running_ = false;
  int depth_ = 0;
  Span call_;
  TraceEvent* last_call_ = nullptr;  ///< Null once a region has begun or ended since.
  std::vector<Span> open_regions_;
  std::unordered_map<const Operation*, Span> receives_;
  ByName<Tally> calls_;
  std::unordered_map<const char*, Entry*> calls_by_address_;
  ByName<Tally> regions_;
  std::map<WorldRank, Traffic> traffic_;
  std::int64_t staged_bytes_ = 0;
  std::int64_t help_given_ns_ = 0;
  std::int64_t help_got_ns_ = 0;
  TraceEvent* last_help_ = nullptr;  ///< Null once a call has begun or ended since.
  Timeline timeline_;

  mutable std::mutex launch_mutex_;  ///< Guards the two below. No lock is taken under it.
  ByName<bool> launch_names_;
  Timeline launches_;
};

}  // namespace weft::detail
