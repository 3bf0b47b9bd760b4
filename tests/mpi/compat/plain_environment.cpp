#include <array>
#include <thread>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

void use_hints() {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info copy = MPI_INFO_NULL;
  CALL(MPI_Info_create, &info);
  CALL(MPI_Info_set, info, "gone", "soon");
  CALL(MPI_Info_set, info, "rank", text_of(me).c_str());
  CALL(MPI_Info_dup, MPI_Info_f2c(MPI_Info_c2f(info)), &copy);
  cover("MPI_Info_c2f");
  cover("MPI_Info_f2c");
  CALL(MPI_Info_free, &info);
  CALL(MPI_Info_delete, copy, "gone");
  std::array<char, MPI_MAX_INFO_KEY + 1> key{};
  std::array<char, 16> value{};
  Ints answers = blank(4);
  CALL(MPI_Info_get_nkeys, copy, answers.data());
  CALL(MPI_Info_get_nthkey, copy, 0, key.data());
  CALL(MPI_Info_get_valuelen, copy, "rank", &answers[1], &answers[2]);
  CALL(MPI_Info_get, copy, "rank", 15, value.data(), &answers[3]);
#if MPI_VERSION >= 4
  CALL(MPI_Info_get_string, copy, "rank", &(answers[1] = 16), value.data(), &answers[3]);
#endif
  CALL(MPI_Info_free, &copy);
  note("hints", answers, key.data(), value.data(), info == MPI_INFO_NULL);
  value = {};
  CALL(MPI_Info_get, MPI_INFO_ENV, "maxprocs", 15, value.data(), answers.data());
  note("most ranks", value.data());
}

void ask_about_job() {
  int version = -1, subversion = -1, length = -1;
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> library{};
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  CALL(MPI_Get_version, &version, &subversion);
  CALL(MPI_Get_library_version, library.data(), &length);
  CALL(MPI_Get_processor_name, host.data(), &length);
  note("job", version, subversion, hash_of(library.data(), 8), host.data(), length);

  const double before = USE(MPI_Wtime)();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  ENSURE(MPI_Wtime() - before >= 0.001 && USE(MPI_Wtick)() > 0);
  CALL(MPI_Pcontrol, 1);
  int* memory = nullptr;
  CALL(MPI_Alloc_mem, sizeof(int), MPI_INFO_NULL, static_cast<void*>(&memory));
  *memory = me;
  CALL(MPI_Bcast, memory, 1, MPI_INT, 1, MPI_COMM_WORLD);
  note("memory", *memory);
  CALL(MPI_Free_mem, memory);
}

/// At `MPI_THREAD_SERIALIZED`, one thread starts what another completes.
void change_threads() {
  Ints answers = blank(3);
  CALL(MPI_Query_thread, answers.data());
  CALL(MPI_Is_thread_main, &answers[1]);
  Ints sums = numbers(20000);
  if (answers[0] == MPI_THREAD_SERIALIZED) {
    MPI_Request request = MPI_REQUEST_NULL;
    std::thread([&] {
      CALL(MPI_Is_thread_main, &answers[2]);
      CALL(MPI_Sendrecv_replace, sums.data(), 20000, MPI_INT, right, 0, left, 0, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
      CALL(MPI_Iscan, MPI_IN_PLACE, sums.data(), 20000, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    }).join();
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
  }
  note("threads", answers, sums);
}

}  // namespace

void check_environment() {
  use_hints();
  ask_about_job();
  change_threads();
}

}  // namespace plain_mpi
