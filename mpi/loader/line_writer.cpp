#include "mpi/loader/line_writer.hpp"

#include <unistd.h>

#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace weft::detail {
namespace {

constexpr std::chrono::milliseconds longest_hold{500};
/// A longer line is written in pieces.
constexpr std::size_t longest_held_line_bytes = std::size_t{1} << 20;

struct LineWriters {
  /// Held while any of them writes. A program's signal handler may write too.
  std::recursive_mutex mutex;
  std::vector<LineWriter*> all;
  bool has_releaser = false;  ///< A thread runs `release_old_text`.
};

LineWriters& line_writers() {
  static auto* const writers = new LineWriters;
  return *writers;
}

}  // namespace

LineWriter::LineWriter() {
  for (const int target : {STDOUT_FILENO, STDERR_FILENO}) {
    std::FILE* const stream = fdopen(target, "w");
    // Pages that are never used cost nothing.
    if (stream != nullptr)
      std::setvbuf(stream, new char[longest_held_line_bytes], _IOFBF, longest_held_line_bytes);
    streams_[target - 1] = stream;
  }
  const std::scoped_lock lock(line_writers().mutex);
  line_writers().all.push_back(this);
}

bool LineWriter::write(int target, std::string_view text) {
  const std::scoped_lock lock(line_writers().mutex);
  std::FILE* const stream = streams_[target - 1];
  if (stream == nullptr) return false;
  const auto append = [&](std::string_view piece) {
    return std::fwrite(piece.data(), 1, piece.size(), stream) == piece.size();
  };
  // The rank's two streams keep their order.
  if (std::FILE* const other = streams_[2 - target]) std::fflush(other);
  if (const std::size_t last = text.rfind('\n'); last != std::string_view::npos) {
    held_since_.reset();
    if (!append(text.substr(0, last + 1)) || std::fflush(stream) != 0) return false;
    text.remove_prefix(last + 1);
  }
  if (text.empty()) return true;
  if (!held_since_) held_since_ = std::chrono::steady_clock::now();
  if (!std::exchange(line_writers().has_releaser, true)) std::thread(release_old_text).detach();
  return append(text);
}

void LineWriter::release() {
  const std::scoped_lock lock(line_writers().mutex);
  held_since_.reset();
  for (std::FILE* stream : streams_) {
    if (stream != nullptr) std::fflush(stream);
  }
}

void LineWriter::release_old_text() {
  for (bool is_needed = true; is_needed;) {
    std::this_thread::sleep_for(longest_hold / 4);
    const std::scoped_lock lock(line_writers().mutex);
    const auto now = std::chrono::steady_clock::now();
    is_needed = false;
    for (LineWriter* writer : line_writers().all) {
      if (writer->held_since_ && now - *writer->held_since_ >= longest_hold) writer->release();
      is_needed = is_needed || writer->held_since_;
    }
    line_writers().has_releaser = is_needed;
  }
}

void LineWriter::release_all_before_dying() {
  for (const LineWriter* writer : line_writers().all) {
    for (std::FILE* stream : writer->streams_) {
      if (stream != nullptr) fflush_unlocked(stream);
    }
  }
}

}  // namespace weft::detail
