// A program in plain MPI, whose ranks each write down what they see. The files must be the same
// under mpirun and under weft-exec, so nothing that the standard leaves open is written.

#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdlib>
#include <string>
#include <type_traits>
#include <vector>

/// Gives a function of MPI, and counts it as covered.
#define USE(function) (plain_mpi::cover(#function), function)
/// Calls one, which must succeed.
#define CALL(function, ...) plain_mpi::succeed(#function, function(__VA_ARGS__))
/// For what must hold, whether or not the two runs agree.
#define ENSURE(...) plain_mpi::ensure(__VA_ARGS__, #__VA_ARGS__)

namespace plain_mpi {

using Ints = std::vector<int>;
using Octets = std::vector<unsigned char>;

// In the world. They are globals, as in many a program, so each rank needs its own.
inline int me = -1;
inline int ranks = 0;
inline int left = 0;
inline int right = 0;

/// Lets a part go further than the site's MPI can be trusted to.
inline const bool under_weft_exec = std::getenv("TEST_UNDER_WEFT_EXEC") != nullptr;

void cover(const char* function);
void succeed(const char* function, int code);
void ensure(bool holds, const char* text);
void write_line(const std::string& line);

std::string hash_of(const void* data, std::size_t bytes);
std::string text_of(const Ints& values);
/// The source, the tag and the bytes.
std::string text_of(const MPI_Status& status);
inline std::string text_of(const std::string& text) { return text; }
inline std::string text_of(const Octets& data) { return hash_of(data.data(), data.size()); }
template <class Number>
  requires std::is_arithmetic_v<Number>
std::string text_of(Number number) {
  return std::to_string(number);
}

template <class... Values>
void note(const std::string& label, const Values&... values) {
  write_line((label + ... + (" " + text_of(values))));
}

/// Values that differ from rank to rank, and from one `salt` to another.
Ints numbers(int count, int salt = 0);
inline Ints blank(int count) {
  Ints values(count, -1);
  return values;
}

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
int class_of(int code);
/// Takes the result of a call whose error has gone to the program's handler. MPICH 5 returns
/// success.
inline void ensure_handled(int code, int its_class) {
  ENSURE(class_of(code) == its_class || (code == MPI_SUCCESS && !under_weft_exec));
}
/// The world ranks of a group, which it then frees.
Ints take_members(MPI_Group group);
Ints members_in(MPI_Comm comm);
/// An `int` followed by a gap as long, committed.
MPI_Datatype spaced_int();

/// Runs the blocking form of a collective, and then the other, each on a copy of `output`. Open
/// MPI 4 gets some nonblocking ones wrong, so the blocking form is the reference for both.
/// `invoke(function, output, request...)` makes the call.
template <class Blocking, class Starting, class Invoke>
void in_both_forms(const char* name, Blocking blocking, const char* other_name, Starting starting,
                   const Ints& output, Invoke invoke) {
  Ints first = output;
  succeed(name, invoke(blocking, first.data()));
  note(name, first);
  if (!under_weft_exec) return;
  Ints second = output;
  MPI_Request request = MPI_REQUEST_NULL;
  succeed(other_name, invoke(starting, second.data(), &request));
  CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
  ENSURE(first == second);
}
/// The arguments may name the copy of `output` as `out`.
#define BOTH(blocking, starting, output, ...)                                               \
  plain_mpi::in_both_forms(#blocking, blocking, #starting, starting, output,                \
                           [&](auto function, [[maybe_unused]] int* out, auto... request) { \
                             return function(__VA_ARGS__, request...);                      \
                           })

// The parts of the program, which its arguments choose.

void check_messages();
void check_requests();
void check_collectives();
void check_reductions();
void check_datatypes();
void check_generated_datatypes();
void check_communicators();
void check_intercommunicators();
void check_topologies();
void check_attributes();
void check_errors();
void check_environment();
void check_windows();
void check_files();
void check_corners();
/// Makes the mistake of that name, which must end the job.
void make_mistake(const std::string& name);

/// Every collective that moves data, on a communicator of either kind.
void move_data_on(MPI_Comm comm, int root, MPI_Datatype type);

}  // namespace plain_mpi
