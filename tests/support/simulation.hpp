#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/job/settings.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/network.hpp"

namespace weft::test {

/// A job on the test transport. Each node holds two processes, and unless the settings name a
/// device, each device serves `ranks_per_device` consecutive ranks.
struct Job {
  std::vector<int> threads;  ///< One count for each process.
  /// The test decides whether ranks spin, and not the load on the machine.
  detail::Settings settings = [] {
    detail::Settings fixed;
    fixed.adapts_to_contention = false;
    return fixed;
  }();
  NetworkOptions network{};
  std::vector<int> cpus{};  ///< Every rank is bound to these.
  /// Otherwise ranks spin, take their fast paths and share long copies, as with a core each.
  bool oversubscribed = true;
  int ranks_per_device = 2;
};

Job even_job(int processes, int threads, const std::string& backend = "host");

/// The same shape with every limit close: small credits and chunks, few tags, two lanes, and
/// counters that are about to wrap.
Job tightened(Job job);

/// Ranks behave as with a core each, however few the machine has.
inline Job spinning(Job job) {
  job.oversubscribed = false;
  return job;
}

inline Job with_own_devices(Job job) {
  job.ranks_per_device = 1;
  return job;
}

/// For counting traffic: a rank that waits long sends inquiries, so speed would decide the count.
inline Job without_inquiries(Job job) {
  job.settings.inquiries = false;
  return job;
}

/// Hosts all the processes of a job in this program, each on a thread of its own. It runs once.
class Simulation {
 public:
  explicit Simulation(Job job);

  /// Runs `body` in every rank, and fails the test case if any rank recorded a failure.
  void run(const Body& body);
  /// The same, for a test that needs each process's main thread and its team.
  void run_processes(const std::function<void(int process, Team& team)>& main);

  /// May be read while the job runs.
  [[nodiscard]] const Network& network() const { return network_; }

 private:
  Team launch(int process);
  [[nodiscard]] std::string describe() const;

  Job job_;
  detail::Shape shape_;
  int devices_;
  Network network_;
};

}  // namespace weft::test
