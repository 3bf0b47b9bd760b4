#include "tests/mpi/compat/transcript.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <set>

namespace plain_mpi {
namespace {

std::set<std::string> covered;
std::FILE* transcript = nullptr;

std::FILE* open_for_rank(const char* name) {
  std::FILE* const file = std::fopen((name + std::to_string(me)).c_str(), "w");
  if (file == nullptr) std::abort();
  return file;
}

}  // namespace

void cover(const char* function) { covered.insert(function); }

void succeed(const char* function, int code) {
  cover(function);
  if (code != MPI_SUCCESS) note("FAILED", function, code);
}

void ensure(bool holds, const char* text) {
  if (!holds) note("FAILED", text);
}

void write_line(const std::string& line) {
  if (transcript == nullptr) transcript = open_for_rank("transcript-");
  std::fprintf(transcript, "%s\n", line.c_str());
  std::fflush(transcript);
}

std::string hash_of(const void* data, std::size_t bytes) {
  return std::to_string(bytes) + "#" +
         std::to_string(std::hash<std::string_view>()({static_cast<const char*>(data), bytes}));
}

std::string text_of(const Ints& values) {
  if (values.size() > 40) return hash_of(values.data(), values.size() * sizeof(int));
  std::string text;
  for (const int value : values) text += (text.empty() ? "" : ",") + std::to_string(value);
  return "[" + text + "]";
}

std::string text_of(const MPI_Status& status) {
  int bytes = -1;
  CALL(MPI_Get_count, &status, MPI_BYTE, &bytes);
  return text_of(Ints{status.MPI_SOURCE, status.MPI_TAG, bytes});
}

Ints numbers(int count, int salt) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 1000 * (me + 1) + 100 * salt);
  return values;
}

int rank_in(MPI_Comm comm) {
  int rank = -1;
  CALL(MPI_Comm_rank, comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = -1;
  CALL(MPI_Comm_size, comm, &size);
  return size;
}

int class_of(int code) {
  int its_class = -1;
  CALL(MPI_Error_class, code, &its_class);
  return its_class;
}

Ints take_members(MPI_Group group) {
  int size = 0;
  MPI_Group world = MPI_GROUP_NULL;
  CALL(MPI_Group_size, group, &size);
  CALL(MPI_Comm_group, MPI_COMM_WORLD, &world);
  Ints own(size);
  Ints members(size);
  std::iota(own.begin(), own.end(), 0);
  if (size > 0) CALL(MPI_Group_translate_ranks, group, size, own.data(), world, members.data());
  CALL(MPI_Group_free, &world);
  CALL(MPI_Group_free, &group);
  ENSURE(group == MPI_GROUP_NULL);
  return members;
}

Ints members_in(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return {};
  MPI_Group group = MPI_GROUP_NULL;
  CALL(MPI_Comm_group, comm, &group);
  return take_members(group);
}

MPI_Datatype spaced_int() {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CALL(MPI_Type_create_resized, MPI_INT, 0, 2 * sizeof(int), &type);
  CALL(MPI_Type_commit, &type);
  return type;
}

namespace {

int run_parts(int count, char** words) {
  const std::map<std::string, void (*)()> parts{
      {"messages", check_messages},
      {"requests", check_requests},
      {"collectives", check_collectives},
      {"reductions", check_reductions},
      {"datatypes", check_datatypes},
      {"generated", check_generated_datatypes},
      {"communicators", check_communicators},
      {"intercommunicators", check_intercommunicators},
      {"topologies", check_topologies},
      {"attributes", check_attributes},
      {"errors", check_errors},
      {"environment", check_environment},
      {"windows", check_windows},
      {"files", check_files},
      {"corners", check_corners},
  };
  const std::vector<std::string> names(words + 1, words + count);
  if (names.at(0) == "before-init") rank_in(MPI_COMM_WORLD);

  Ints phases = blank(6);
  const auto note_phase = [&](int step) {
    CALL(MPI_Initialized, &phases[2 * step]);
    CALL(MPI_Finalized, &phases[2 * step + 1]);
  };
  note_phase(0);
  if (names.front() == "serialized") {
    int provided = -1;
    CALL(MPI_Init_thread, &count, &words, MPI_THREAD_SERIALIZED, &provided);
  } else {
    CALL(MPI_Init, &count, &words);
  }
  note_phase(1);
  me = rank_in(MPI_COMM_WORLD);
  ranks = size_of(MPI_COMM_WORLD);
  left = (me + ranks - 1) % ranks;
  right = (me + 1) % ranks;

  for (const std::string& name : names) {
    note("part", name);
    if (parts.contains(name)) {
      parts.at(name)();
    } else if (name != "serialized") {
      make_mistake(name);
    }
    CALL(MPI_Barrier, MPI_COMM_WORLD);
  }
  succeed("MPI_Finalize", MPI_Finalize());
  note_phase(2);
  note("phases", phases);

  std::FILE* const file = open_for_rank("covered-");
  for (const std::string& function : covered) std::fprintf(file, "%s\n", function.c_str());
  return std::fclose(file);
}

}  // namespace
}  // namespace plain_mpi

int main(int count, char** words) { return plain_mpi::run_parts(count, words); }
