#include "lib/inspect/trace_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <utility>

#include <weft/error.hpp>

namespace weft::detail {

std::string reserve_trace_file(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, int> uses;
  const std::scoped_lock lock(mutex);
  std::filesystem::path file = std::filesystem::absolute(path);
  int& earlier = uses[file.string()];
  if (std::error_code ignored; earlier > 0 && std::filesystem::is_regular_file(file, ignored))
    file.replace_extension(fmt::format(".{}{}", earlier + 1, file.extension().string()));

  std::FILE* opened = std::fopen(file.c_str(), "w");
  if (opened == nullptr) {
    const char* cause = std::strerror(errno);
    throw UsageError(
        fmt::format("WEFT_TRACE or Options.trace: cannot write {}: {}", file.string(), cause));
  }
  std::fclose(opened);
  ++earlier;
  return file.string();
}

TraceFile::TraceFile(std::string path)
    : path_(std::move(path)),
      file_(std::fopen(path_.c_str(), "w")),
      error_(file_ == nullptr ? errno : 0) {}

TraceFile::~TraceFile() {
  if (file_ != nullptr && std::fclose(file_) != 0 && error_ == 0) error_ = errno;
  if (error_ != 0) {
    std::fprintf(stderr, "weft: warning: cannot write the trace %s: %s\n", path_.c_str(),
                 std::strerror(error_));
  }
}

void TraceFile::write(std::string_view text) {
  if (error_ == 0 && std::fwrite(text.data(), 1, text.size(), file_) != text.size()) error_ = errno;
}

}  // namespace weft::detail
