// A child inherits the descriptors of its whole process. If it kept another rank's pipe open, the
// reader of that pipe would wait for its end in vain. So each pipe is listed with its rank.

#pragma once

#include <mutex>
#include <vector>

namespace weft::detail {

/// While one exists, no other thread makes a pipe or a child.
class PipeList {
 public:
  PipeList();
  ~PipeList();

  /// Whether the calling thread has one. Such a thread must not be stopped.
  static bool is_held();

  /// Lists a pipe or a socket as the calling rank's.
  void add(int descriptor);
  /// The open descriptors of other ranks' pipes, with their duplicates.
  [[nodiscard]] std::vector<int> of_other_ranks() const;

 private:
  struct Owners;

  Owners& owners_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace weft::detail
