#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <weft/comm.hpp>
#include <weft/options.hpp>

namespace weft {

namespace detail {

class GuestTeam;
class Process;
class Rank;

/// Ranks share their body, so it is called as const. It returns nothing or an exit code.
template <class F>
concept RankBody = std::is_void_v<std::invoke_result_t<const F&, Comm&>> ||
                   std::is_convertible_v<std::invoke_result_t<const F&, Comm&>, int>;

/// A reference to a `RankBody`.
struct Body {
  template <class F>
  static Body of(const F& body) {
    return {std::addressof(body), [](const void* state, Comm& world) -> int {
              const F& f = *static_cast<const F*>(state);
              if constexpr (std::is_void_v<std::invoke_result_t<const F&, Comm&>>) {
                f(world);
                return 0;
              } else {
                return f(world);
              }
            }};
  }

  const void* state;
  int (*call)(const void* state, Comm& world);
};

}  // namespace detail

/// Makes the calling thread a rank for as long as it lives. Get one from `Team::attach`.
class [[nodiscard]] WEFT_API Attachment {
 public:
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment();

  [[nodiscard]] Comm& world() const;

 private:
  friend class Team;
  explicit Attachment(detail::Rank& rank);
  explicit Attachment(std::shared_ptr<detail::GuestTeam> guest);

  detail::Rank* rank_ = nullptr;
  std::shared_ptr<detail::Process> process_;
  std::shared_ptr<detail::GuestTeam> guest_;  ///< In place of the others, under weft-exec.
};

/// The ranks of this process, for programs that enter them many times. Communicators, queues,
/// plans, requests and messages in flight all last from one entry to the next. Constructing and
/// destroying a team are collective over its processes.
///
/// A team ends when it is destroyed, or else when MPI is finalised. Handles may be destroyed after
/// that, but communicating through one throws `UsageError`.
class WEFT_API Team {
 public:
  /// Spans all the processes of the job. <weft/mpi.hpp> has `make_team` for an `MPI_Comm`.
  explicit Team(const Options& options = {});
  Team(Team&&) noexcept;
  Team& operator=(Team&&) noexcept;
  ~Team();

  /// The number of ranks in this process.
  [[nodiscard]] int threads() const;

  /// Collective over the processes. Runs `body` once in every rank, with the caller as thread 0,
  /// until all ranks of the job have returned. Each starts with the caller's floating-point modes.
  /// Gives this process's first non-zero exit code.
  template <detail::RankBody F>
  int run(const F& body) {
    return run_body(detail::Body::of([&body](Comm& world) { return body(world); }));
  }

  /// Makes the calling thread, such as one of an OpenMP region, the rank with this thread index.
  /// It is not collective and binds nothing. A rank makes no progress while it has no thread.
  Attachment attach(int thread);

 private:
  friend struct detail::MessageAccess;
  explicit Team(std::shared_ptr<detail::Process> process);
  explicit Team(std::shared_ptr<detail::GuestTeam> guest);
  int run_body(detail::Body body);

  std::shared_ptr<detail::Process> process_;
  std::shared_ptr<detail::GuestTeam> guest_;  ///< In place of that, under weft-exec.
};

/// Runs `body` once in every rank of a new team. An exception that leaves a rank is printed and
/// ends the job.
template <detail::RankBody F>
int run(const Options& options, const F& body) {
  return Team(options).run(body);
}
template <detail::RankBody F>
int run(const F& body) {
  return Team().run(body);
}

/// The calling rank's world. Throws in a thread that is not a rank. Under weft-exec, a program's
/// main thread is always one, and outside a team's run this is its `MPI_COMM_WORLD`.
[[nodiscard]] WEFT_API Comm& world();

/// Ends the whole job with this exit code, from any thread. A code that a shell would read as
/// success becomes 1.
[[noreturn]] WEFT_API void abort(int code);

}  // namespace weft
