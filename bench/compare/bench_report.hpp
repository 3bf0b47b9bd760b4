#pragma once

#include <string>
#include <vector>

#include "bench/common/record.hpp"
#include "bench/compare/machine_description.hpp"
#include "bench/compare/row.hpp"

namespace bench {

/// Prints a table as the rows come, or one JSON document at the end.
class Report {
 public:
  Report(const Options& options, const Machine& machine, int ranks);

  void add(const Row& row, const Measured& measured);
  void finish() const;

 private:
  bool json_;
  bool judged_;  ///< Times that measure the scheduler or an emulator meet no target.
  Record head_;
  std::vector<Record> records_;
  std::vector<double> collective_speed_ups_;
  int with_target_ = 0;
  int met_ = 0;
};

}  // namespace bench
