// The calls that may name descriptor 0, 1 or 2, or free or reuse one of them, and file locks.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <optional>
#include <span>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/rank_program.hpp"
#include "mpi/loader/replacements.hpp"
#include "mpi/loader/traps.hpp"

namespace weft::detail {
namespace {

RankStreams& own_streams() { return RankProgram::current()->streams; }

int translate_descriptor(int descriptor) {
  return RankProgram::current() != nullptr ? own_streams().translate(descriptor) : descriptor;
}

std::optional<int> as_standard(int descriptor) {
  return RankProgram::current() != nullptr ? own_streams().standard_number(descriptor)
                                           : std::nullopt;
}

std::optional<int> as_job_output(int descriptor) {
  return as_standard(descriptor) ? own_streams().job_output_of(descriptor) : std::nullopt;
}

std::optional<int> moved_into_gap(int descriptor) {
  return RankProgram::current() != nullptr ? own_streams().fill_gap(descriptor) : std::nullopt;
}

/// For a function whose first argument is a descriptor.
template <FunctionName name>
Replacement on_descriptor() {
  return {name.text(),
          +[](int descriptor, AnyArgument b, AnyArgument c, AnyArgument d, AnyArgument e) {
            return call_own(name.text(), translate_descriptor(descriptor), b, c, d, e);
          }};
}

/// For a function that opens a descriptor. In a gap, the program gets the rank's own number, which
/// works in every call.
template <FunctionName name>
Replacement opening_descriptor() {
  return {name.text(), +[](const char* path, AnyArgument flags, AnyArgument mode) {
            const auto file = reinterpret_cast<AnyArgument>(path_for_rank(path));
            const int descriptor = static_cast<int>(call_own(name.text(), file, flags, mode));
            return translate_descriptor(moved_into_gap(descriptor).value_or(descriptor));
          }};
}

ssize_t write_bytes(int descriptor, const void* data, std::size_t bytes) {
  if (const auto target = as_job_output(descriptor))
    return own_streams().write_lines(*target, data, bytes);
  return own(write, "write")(translate_descriptor(descriptor), data, bytes);
}

ssize_t write_pieces(int descriptor, const iovec* pieces, int count) {
  const auto target = as_job_output(descriptor);
  if (!target || count < 0)
    return own(writev, "writev")(translate_descriptor(descriptor), pieces, count);
  ssize_t bytes = 0;
  for (const iovec& piece : std::span(pieces, count)) {
    if (own_streams().write_lines(*target, piece.iov_base, piece.iov_len) < 0) return -1;
    bytes += piece.iov_len;
  }
  return bytes;
}

/// Under `mpirun`, the job's output is never a regular file. libgfortran would keep its lines back
/// from one, and lose them when the job fails.
int describe_descriptor(int descriptor, struct stat* status) {
  if (fstat(translate_descriptor(descriptor), status) != 0) return fail_with_errno(errno);
  if (S_ISREG(status->st_mode) && as_job_output(descriptor)) {
    status->st_mode = S_IFIFO | S_IRUSR | S_IWUSR;
    status->st_size = 0;
  }
  return 0;
}

/// What `fstat` is in code that was built before glibc 2.33.
int describe_descriptor_as(int /*version*/, int descriptor, struct stat* status) {
  return describe_descriptor(descriptor, status);
}

int print_list_to(int descriptor, const char* format, va_list values) {
  return own(vdprintf, "vdprintf")(translate_descriptor(descriptor), format, values);
}

/// `Check` is the extra argument of the fortified form.
template <class... Check>
int print_to(int descriptor, Check... /*level*/, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int bytes = print_list_to(descriptor, format, values);
  va_end(values);
  return bytes;
}

int close_descriptor(int descriptor) {
  const auto number = as_standard(descriptor);
  if (!number) return own(close, "close")(descriptor);
  if (translate_descriptor(descriptor) < 0) return fail_with_errno(EBADF);
  own_streams().close_standard(*number);
  return 0;
}

int duplicate_anywhere(int from) {
  const int descriptor = own(dup, "dup")(translate_descriptor(from));
  return moved_into_gap(descriptor).value_or(descriptor);
}

/// A program may replace a descriptor that it has opened. A number that it has merely chosen is
/// free, or is closed on `exec` like all of Weft's, and every rank would choose the same.
void refuse_chosen_number(int descriptor) {
  if (descriptor < 0 || is_forked_process() || fcntl(descriptor, F_GETFD) == 0) return;
  stop_job(fmt::format("called dup2 for descriptor {}, which all ranks of its process share",
                       descriptor));
}

int duplicate_with_flags(int from, int to, int flags) {
  const auto number = as_standard(to);
  if (!number) {
    refuse_chosen_number(to);
    return own(dup3, "dup3")(translate_descriptor(from), to, flags);
  }
  return own_streams().redirect(*number, translate_descriptor(from)) ? to : fail_with_errno(errno);
}

int duplicate_onto(int from, int to) {
  if (from != to) return duplicate_with_flags(from, to, 0);
  return own(fcntl, "fcntl")(translate_descriptor(from), F_GETFD) < 0 ? -1 : to;
}

/// A record lock belongs to a process, so it would not keep another rank out. That of an open file
/// description does.
int control_descriptor(int descriptor, int command, struct flock* argument) {
  auto* const control = own(fcntl, "fcntl");
  descriptor = translate_descriptor(descriptor);
  if (command != F_GETLK && command != F_SETLK && command != F_SETLKW)
    return control(descriptor, command, argument);
  struct flock lock = *argument;
  lock.l_pid = 0;
  if (command != F_GETLK)
    return control(descriptor, command == F_SETLK ? F_OFD_SETLK : F_OFD_SETLKW, &lock);
  const int result = control(descriptor, F_OFD_GETLK, &lock);
  *argument = lock;
  return result;
}

int lock_section(int descriptor, int command, off_t bytes) {
  struct flock lock{};
  lock.l_type = command == F_ULOCK ? F_UNLCK : F_WRLCK;
  lock.l_whence = SEEK_CUR;
  lock.l_len = bytes;
  if (command != F_TEST)
    return control_descriptor(descriptor, command == F_LOCK ? F_SETLKW : F_SETLK, &lock);
  if (control_descriptor(descriptor, F_GETLK, &lock) != 0) return -1;
  return lock.l_type == F_UNLCK ? 0 : fail_with_errno(EACCES);
}

std::FILE* open_stream(const char* path, const char* mode) {
  std::FILE* const stream = own(fopen, "fopen")(path_for_rank(path), mode);
  if (const auto number = moved_into_gap(stream != nullptr ? stream->_fileno : -1))
    stream->_fileno = translate_descriptor(*number);
  return stream;
}

/// Flushes a stream that is on a standard descriptor, and moves it to one that it may close.
/// Gives the standard number, and leaves any other stream alone.
std::optional<int> move_off_standard(std::FILE* stream) {
  const auto number = as_standard(stream->_fileno);
  if (number) {
    own(fflush, "fflush")(stream);
    stream->_fileno = fcntl(stream->_fileno, F_DUPFD_CLOEXEC, 3);
  }
  return number;
}

int close_stream(std::FILE* stream) {
  if (const auto number = move_off_standard(stream)) own_streams().close_standard(*number);
  return own(fclose, "fclose")(stream);
}

std::FILE* reopen_stream(const char* path, const char* mode, std::FILE* stream) {
  const auto number = move_off_standard(stream);
  std::FILE* const result = own(freopen, "freopen")(path, mode, stream);
  if (number && result == nullptr) {
    own_streams().close_standard(*number);
  } else if (number) {
    own_streams().redirect(*number, Descriptor(stream->_fileno).get());
    stream->_fileno = translate_descriptor(*number);
  }
  return result;
}

}  // namespace

std::vector<Replacement> stream_replacements() {
  return {on_descriptor<"read">(),
          on_descriptor<"__read_chk">(),
          on_descriptor<"readv">(),
          on_descriptor<"pread">(),
          on_descriptor<"pread64">(),
          on_descriptor<"pwrite">(),
          on_descriptor<"pwrite64">(),
          on_descriptor<"lseek">(),
          on_descriptor<"lseek64">(),
          on_descriptor<"ftruncate">(),
          on_descriptor<"ftruncate64">(),
          on_descriptor<"fsync">(),
          on_descriptor<"fdatasync">(),
          on_descriptor<"ioctl">(),
          on_descriptor<"isatty">(),
          on_descriptor<"sendfile">(),
          on_descriptor<"sendfile64">(),
          on_descriptor<"fdopen">(),
          on_descriptor<"__vdprintf_chk">(),
          opening_descriptor<"open">(),
          opening_descriptor<"open64">(),
          opening_descriptor<"__open_2">(),
          opening_descriptor<"__open64_2">(),
          opening_descriptor<"creat">(),
          opening_descriptor<"creat64">(),
          {"fstat", describe_descriptor},
          {"fstat64", describe_descriptor},
          {"__fxstat", describe_descriptor_as},
          {"__fxstat64", describe_descriptor_as},
          {"write", write_bytes},
          {"writev", write_pieces},
          {"vdprintf", print_list_to},
          {"dprintf", static_cast<int (*)(int, const char*, ...)>(print_to<>)},
          {"__dprintf_chk", static_cast<int (*)(int, int, const char*, ...)>(print_to<int>)},
          {"fcntl", control_descriptor},
          {"fcntl64", control_descriptor},
          {"lockf", lock_section},
          {"lockf64", lock_section},
          {"close", close_descriptor},
          {"dup", duplicate_anywhere},
          {"dup2", duplicate_onto},
          {"dup3", duplicate_with_flags},
          {"fopen", open_stream},
          {"fopen64", open_stream},
          {"fclose", close_stream},
          {"freopen", reopen_stream},
          {"freopen64", reopen_stream}};
}

}  // namespace weft::detail
