#include "mpi/loader/rank_streams.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_program.hpp"

namespace weft::detail {
namespace {

constexpr std::array<const char*, 3> c_stream_names{"_IO_2_1_stdin_", "_IO_2_1_stdout_",
                                                    "_IO_2_1_stderr_"};

std::FILE* own_c_stream(int number) {
  return static_cast<std::FILE*>(own_symbol(c_stream_names[number]));
}

bool is_same_open_file(int one, int other) {
  struct stat first{};
  struct stat second{};
  return fstat(one, &first) == 0 && fstat(other, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

/// Where every stream of the rank's C library empties its buffer.
ssize_t write_stream_buffer(std::FILE* stream, const void* data, ssize_t bytes) {
  RankProgram* const program = RankProgram::current();
  const auto target =
      program != nullptr ? program->streams.job_output_of(stream->_fileno) : std::nullopt;
  if (!target)
    return call_own("_IO_file_write", reinterpret_cast<AnyArgument>(stream), data, bytes);
  stream->_offset = -1;  // Unknown.
  if (program->streams.write_lines(*target, data, bytes) == bytes) return bytes;
  stream->_flags |= _IO_ERR_SEEN;
  return 0;
}

}  // namespace

RankStreams::RankStreams(int rank) {
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (int number = 0; number < 3; ++number) {
    const bool inherits = (number != STDIN_FILENO || rank == 0) && fcntl(number, F_GETFD) >= 0;
    descriptors_[number] = fcntl(inherits ? number : nothing.get(), F_DUPFD_CLOEXEC, 3);
    if (descriptors_[number] < 0)
      throw std::system_error(errno, std::generic_category(), "opening a rank's standard streams");
  }
}

void RankStreams::begin(const LoadedObject& c_library) {
  for (int number = 0; number < 3; ++number) own_c_stream(number)->_fileno = descriptors_[number];
  // `mpirun` gives a process a terminal for its output.
  own(setvbuf, "setvbuf")(own_c_stream(STDOUT_FILENO), nullptr, _IOLBF, 0);
  c_library.redirect_pointers(own_symbol("_IO_file_write"),
                              reinterpret_cast<void*>(&write_stream_buffer));
}

void RankStreams::end() {
  lines_.release();
  // The reader of a pipe that the rank has redirected to waits for this.
  for (int number = 0; number < 3; ++number) close_standard(number);
}

void RankStreams::become_standard() {
  for (int number = 0; number < 3; ++number) {
    if (descriptors_[number] == number) continue;
    dup2(descriptors_[number], number);
    if (is_closed_[number].exchange(false)) close(number);
    std::FILE* const stream = own_c_stream(number);
    if (stream->_fileno == descriptors_[number]) stream->_fileno = number;
    close(std::exchange(descriptors_[number], number));
  }
}

std::optional<int> RankStreams::standard_number(int descriptor) const {
  if (is_forked_process()) return std::nullopt;
  for (int number = 0; number < 3; ++number) {
    if (descriptor == number || descriptor == descriptors_[number]) return number;
  }
  return std::nullopt;
}

int RankStreams::translate(int descriptor) const {
  const std::optional<int> number = standard_number(descriptor);
  if (!number) return descriptor;
  return is_closed_[*number] ? -1 : descriptors_[*number];
}

std::optional<int> RankStreams::job_output_of(int descriptor) const {
  const std::optional<int> number = standard_number(descriptor);
  if (!number || *number == STDIN_FILENO) return std::nullopt;
  for (const int target : {*number, STDOUT_FILENO + STDERR_FILENO - *number}) {
    if (is_same_open_file(descriptors_[*number], target)) return target;
  }
  return std::nullopt;
}

ssize_t RankStreams::write_lines(int target, const void* data, std::size_t bytes) {
  if (!lines_.write(target, {static_cast<const char*>(data), bytes})) return fail_with_errno(errno);
  return bytes;
}

bool RankStreams::redirect(int number, int from) {
  const int own_descriptor = descriptors_[number];
  if (from != own_descriptor && dup3(from, own_descriptor, O_CLOEXEC) < 0) return false;
  is_closed_[number] = false;
  return true;
}

void RankStreams::close_standard(int number) {
  redirect(number, Descriptor(open("/", O_PATH | O_CLOEXEC)).get());
  is_closed_[number] = true;
}

std::optional<int> RankStreams::fill_gap(int descriptor) {
  for (int number = 0; number < 3 && descriptor >= 0; ++number) {
    if (is_closed_[number] && redirect(number, descriptor)) {
      close(descriptor);
      return number;
    }
  }
  return std::nullopt;
}

}  // namespace weft::detail
