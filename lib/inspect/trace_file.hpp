#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace weft::detail {

/// Creates the file for a team's trace, or throws `UsageError`, and returns its absolute path. A
/// program's second team with the path `a.json` gets `a.2.json`.
[[nodiscard]] std::string reserve_trace_file(const std::string& path);

/// A failure to write is reported when this is destroyed, and does not end a job that has finished
/// its work.
class TraceFile {
 public:
  explicit TraceFile(std::string path);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;
  ~TraceFile();

  void write(std::string_view text);

 private:
  std::string path_;
  std::FILE* file_;
  int error_;
};

}  // namespace weft::detail
