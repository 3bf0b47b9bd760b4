#include "tests/support/simulation.hpp"

#include <cstdint>
#include <limits>
#include <thread>
#include <utility>

#include <weft/backends.hpp>

#include "lib/team/process.hpp"
#include "tests/support/time_limit.hpp"

namespace weft::test {
namespace {

detail::Shape shape_of(const Job& job) {
  std::vector<int> nodes(job.threads.size());
  for (int process = 0; process < std::ssize(nodes); ++process) nodes[process] = process / 2;
  return {job.threads, std::move(nodes)};
}

}  // namespace

Job even_job(int processes, int threads, const std::string& backend) {
  Job job{std::vector<int>(processes, threads)};
  job.settings.backend = backend;
  return job;
}

Job tightened(Job job) {
  job.settings.lanes = 2;
  job.settings.local_eager_limit_bytes = 1024;
  job.settings.local_credit_bytes = 8192;
  job.settings.remote_credit_bytes = 16'384;
  job.settings.ring_trim_interval = {};
  job.settings.staging_chunk_bytes = 16'384;
  job.settings.packing_chunk_bytes = 5000;
  job.settings.collective_chunk_bytes = 4096;
  job.settings.counter_start = std::numeric_limits<std::uint64_t>::max() - 5;
  job.network.max_bare_tag = 2;
  job.network.max_data_tag = detail::max_threads;
  return job;
}

Simulation::Simulation(Job job)
    : job_(std::move(job)),
      shape_(shape_of(job_)),
      devices_(static_cast<int>(backend_info(job_.settings.backend).devices.size())),
      network_(shape_, job_.settings.lanes, job_.network) {
  REQUIRE(devices_ > 0);
}

void Simulation::run(const Body& body) {
  run_processes([&](int /*process*/, Team& team) {
    team.run([&](Comm& world) {
      const Context context(rank_name(world));
      body(world);
    });
  });
}

void Simulation::run_processes(const std::function<void(int process, Team& team)>& main) {
  {
    const Watchdog watchdog(describe());
    std::vector<std::jthread> processes;
    processes.reserve(shape_.processes());
    for (int process = 0; process < shape_.processes(); ++process) {
      processes.emplace_back([&, process] {
        Team team = launch(process);
        main(process, team);
      });
    }
  }
  report(take_failures(), describe());
}

Team Simulation::launch(int process) {
  const detail::ProcessId id{process};
  detail::TeamSetup launch{
      job_.settings, shape_, id, {}, job_.oversubscribed, network_.connect(process)};
  launch.settings.threads = shape_.threads(id);
  for (int thread = 0; thread < shape_.threads(id); ++thread) {
    const int rank = number(shape_.rank_at(id, detail::ThreadIndex{thread}));
    launch.bindings.push_back(
        {job_.cpus, job_.settings.device.value_or(rank / job_.ranks_per_device % devices_),
         job_.settings.cores_per_rank});
  }
  return detail::launch_team(std::move(launch));
}

std::string Simulation::describe() const {
  std::string text = "threads";
  for (const int count : job_.threads) text += " " + std::to_string(count);
  text += " on " + job_.settings.backend;
  if (job_.settings.counter_start != 0) text += ", tightened";
  if (!job_.oversubscribed) text += ", spinning";
  if (!job_.network.gpu_aware.empty()) text += ", GPU-aware";
  return text;
}

}  // namespace weft::test
