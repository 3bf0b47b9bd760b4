// MPI-IO. Each rank notes the bytes of the files too, as the C++ library reads them.

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>

#include "tests/mpi/compat/transcript.hpp"

namespace plain_mpi {
namespace {

constexpr int new_file_mode = MPI_MODE_CREATE | MPI_MODE_RDWR;

MPI_File open_file(const char* name, int mode = new_file_mode) {
  MPI_File file = MPI_FILE_NULL;
  CALL(MPI_File_open, MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file);
  return file;
}

/// The class of the error with which a file does not open.
int failure_to_open(const char* name, int mode) {
  MPI_File file = MPI_FILE_NULL;
  return class_of(MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file));
}

void publish_writes(MPI_File file) {
  CALL(MPI_File_sync, file);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  CALL(MPI_File_sync, file);
}

/// Closes and deletes a file, and returns what it held.
Ints take_file(MPI_File file, const char* name) {
  CALL(MPI_File_close, &file);
  ENSURE(file == MPI_FILE_NULL);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  Ints cells(std::filesystem::file_size(name) / sizeof(int));
  std::ifstream(name).read(reinterpret_cast<char*>(cells.data()),
                           static_cast<std::streamsize>(cells.size() * sizeof(int)));
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  if (me == 0) CALL(MPI_File_delete, name, MPI_INFO_NULL);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  return cells;
}

int ints_in(const MPI_Status& status) {
  int count = -1;
  CALL(MPI_Get_count, &status, MPI_INT, &count);
  return count;
}

enum FileForm {
  own_pointer,
  own_offset,
  joint_pointer,
  joint_offset,
  split_pointer,
  split_offset,
  started_pointer,
  started_offset,
  started_joint_pointer,
  started_joint_offset,
  file_forms
};

/// Defines a function that reads or writes from the start of the view, and returns MPI's code.
#define DEFINE_FILE_ACCESS(verb)                                                     \
  int verb##_view(int form, MPI_File file, void* data, int count, MPI_Datatype type, \
                  MPI_Status* status) {                                              \
    CALL(MPI_File_seek, file, 0, MPI_SEEK_SET);                                      \
    MPI_Request request = MPI_REQUEST_NULL;                                          \
    switch (form) {                                                                  \
      case own_pointer:                                                              \
        return USE(MPI_File_##verb)(file, data, count, type, status);                \
      case own_offset:                                                               \
        return USE(MPI_File_##verb##_at)(file, 0, data, count, type, status);        \
      case joint_pointer:                                                            \
        return USE(MPI_File_##verb##_all)(file, data, count, type, status);          \
      case joint_offset:                                                             \
        return USE(MPI_File_##verb##_at_all)(file, 0, data, count, type, status);    \
      case split_pointer:                                                            \
        CALL(MPI_File_##verb##_all_begin, file, data, count, type);                  \
        return USE(MPI_File_##verb##_all_end)(file, data, status);                   \
      case split_offset:                                                             \
        CALL(MPI_File_##verb##_at_all_begin, file, 0, data, count, type);            \
        return USE(MPI_File_##verb##_at_all_end)(file, data, status);                \
      case started_pointer:                                                          \
        CALL(MPI_File_i##verb, file, data, count, type, &request);                   \
        break;                                                                       \
      case started_offset:                                                           \
        CALL(MPI_File_i##verb##_at, file, 0, data, count, type, &request);           \
        break;                                                                       \
      case started_joint_pointer:                                                    \
        CALL(MPI_File_i##verb##_all, file, data, count, type, &request);             \
        break;                                                                       \
      default:                                                                       \
        CALL(MPI_File_i##verb##_at_all, file, 0, data, count, type, &request);       \
    }                                                                                \
    return MPI_Wait(&request, status);                                               \
  }
DEFINE_FILE_ACCESS(read)
DEFINE_FILE_ACCESS(write)

/// A tile of random pieces, each of which belongs to a rank or to none, and repeats.
struct Tiling {
  Tiling(unsigned seed, int longest_piece) {
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    header = below(20);
    Ints owners;
    for (int piece = 0; piece < 4 * ranks; ++piece) {
      const int owner = piece < ranks ? piece : below(ranks + 1);
      const int length = 1 + below(longest_piece);
      if (owner == me) {
        starts.push_back(static_cast<int>(owners.size()));
        lengths.push_back(length);
      }
      owners.insert(owners.end(), length, owner);
    }
    tile = static_cast<int>(owners.size());
    whole.assign(header + tile * (1 + below(longest_piece > 1000 ? 3 : 300)), -1);
    for (int cell = header; cell < std::ssize(whole); ++cell) {
      const int owner = owners[(cell - header) % tile];
      if (owner < ranks) whole[cell] = cell;
      if (owner == me) own.push_back(cell);
    }
  }

  void set_view(MPI_File file) const {
    MPI_Datatype pieces = MPI_DATATYPE_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    CALL(MPI_Type_indexed, static_cast<int>(starts.size()), lengths.data(), starts.data(), MPI_INT,
         &pieces);
    CALL(MPI_Type_create_resized, pieces, 0, tile * MPI_Aint{sizeof(int)}, &type);
    CALL(MPI_Type_commit, &type);
    CALL(MPI_File_set_view, file, header * sizeof(int), MPI_INT, type, "native", MPI_INFO_NULL);
    CALL(MPI_Type_free, &pieces);
    CALL(MPI_Type_free, &type);
  }

  int header = 0;
  int tile = 0;
  Ints starts, lengths;
  Ints whole;  ///< A cell of a rank holds its index, and any other keeps its -1.
  Ints own;
};

Ints spread_out(const Ints& values, int step) {
  Ints spread = blank(static_cast<int>(values.size()) * step);
  for (std::size_t i = 0; i < values.size(); ++i) spread[i * step] = values[i];
  return spread;
}

/// Pieces are shorter than a page, or near the length at which they are no longer merged, or so
/// long that a file takes several chunks.
void access_random_views() {
  const char* const text = std::getenv("WEFT_TEST_SEED");
  const unsigned first = 1000 * (text != nullptr ? std::stoul(text) : 1);
  MPI_Datatype spaced = spaced_int();
  for (int turn = 0; turn < 4 * file_forms; ++turn) {
    const int form = turn % file_forms;
    const int scale = turn / file_forms;
    // The site's MPI is slow with many ranks to a core, so it does each form only once.
    const bool is_compared = form % 4 == scale;
    if (!is_compared && !under_weft_exec) continue;
    const Tiling tiling(first + turn, std::array{3, 200, 12000, 40000}[scale]);
    const int count = static_cast<int>(tiling.own.size());
    MPI_File file = open_file("tiles");
    if (me == 0) {
      const int cells = static_cast<int>(tiling.whole.size());
      CALL(MPI_File_write, file, blank(cells).data(), cells, MPI_INT, MPI_STATUS_IGNORE);
    }
    publish_writes(file);
    CALL(MPI_File_set_atomicity, file, turn % 7 == 0 ? 1 : 0);
    tiling.set_view(file);

    const int step = 1 + (me + scale) % 2;
    MPI_Datatype item = step == 1 ? MPI_INT : spaced;
    Ints written = spread_out(tiling.own, step);
    Ints found = blank(count * step);
    std::array<MPI_Status, 2> statuses{};
    ENSURE(write_view(form, file, written.data(), count, item, statuses.data()) == MPI_SUCCESS);
    publish_writes(file);
    ENSURE(read_view(form, file, found.data(), count, item, &statuses[1]) == MPI_SUCCESS);
    MPI_Offset position = -1;
    CALL(MPI_File_get_position, file, &position);
    const Ints cells = take_file(file, "tiles");
    if (is_compared)
      note("tiles", turn, cells, found, ints_in(statuses[0]), ints_in(statuses[1]), position);
    ENSURE(cells == tiling.whole && found == written);
  }
  CALL(MPI_Type_free, &spaced);
}

/// The usual checkpoint: each rank has some columns of a matrix, and the last has none.
void write_columns() {
  const std::array sizes{5, 3 * (ranks - 1)};
  const std::array own_sizes{5, 3};
  const std::array starts{0, 3 * me % sizes[1]};
  MPI_Datatype columns = MPI_DATATYPE_NULL;
  CALL(MPI_Type_create_subarray, 2, sizes.data(), own_sizes.data(), starts.data(), MPI_ORDER_C,
       MPI_INT, &columns);
  CALL(MPI_Type_commit, &columns);
  MPI_File file = open_file("matrix");
  CALL(MPI_File_set_view, file, 8, MPI_INT, columns, "native", MPI_INFO_NULL);
  CALL(MPI_Type_free, &columns);
  for (const int count : {7, 8}) {
    CALL(MPI_File_write_all, file, numbers(count, count).data(), me + 1 < ranks ? count : 0,
         MPI_INT, MPI_STATUS_IGNORE);
  }

  MPI_Offset displacement = -1;
  MPI_Offset offset = -1;
  MPI_Datatype etype = MPI_DATATYPE_NULL;
  std::array<char, MPI_MAX_DATAREP_STRING> representation{};
  MPI_Aint extent = -1;
  CALL(MPI_File_get_view, file, &displacement, &etype, &columns, representation.data());
  CALL(MPI_File_get_type_extent, file, columns, &extent);
  CALL(MPI_File_get_byte_offset, file, 22, &offset);
  CALL(MPI_Type_free, &columns);
  note("view", displacement, std::string(representation.data()), extent, offset);
  note("matrix", take_file(file, "matrix"));
}

void use_shared_pointer() {
  MPI_File file = open_file("log");
  const Ints line = numbers(me + 1);
  const int count = me + 1;
  MPI_Request request = MPI_REQUEST_NULL;
  const auto in_turns = [&](auto access) {
    for (int turn = ranks - 1; turn >= 0; --turn) {
      CALL(MPI_Barrier, MPI_COMM_WORLD);
      if (turn == me) access();
    }
    CALL(MPI_Barrier, MPI_COMM_WORLD);
  };
  CALL(MPI_File_set_view, file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  CALL(MPI_File_write_ordered, file, line.data(), count, MPI_INT, MPI_STATUS_IGNORE);
  in_turns([&] {
    CALL(MPI_File_write_shared, file, line.data(), count, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_iwrite_shared, file, &me, 1, MPI_INT, &request);
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
  });
  CALL(MPI_File_write_ordered_begin, file, line.data(), count, MPI_INT);
  CALL(MPI_File_write_ordered_end, file, line.data(), MPI_STATUS_IGNORE);
  publish_writes(file);
  MPI_Offset end = -1;
  CALL(MPI_File_get_position_shared, file, &end);
  CALL(MPI_Barrier, MPI_COMM_WORLD);

  Ints found = blank(3 * count + 1);
  CALL(MPI_File_seek_shared, file, 0, MPI_SEEK_SET);
  CALL(MPI_File_read_ordered, file, found.data(), count, MPI_INT, MPI_STATUS_IGNORE);
  in_turns([&] {
    CALL(MPI_File_read_shared, file, &found[count], count, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_iread_shared, file, &found.back(), 1, MPI_INT, &request);
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
  });
  CALL(MPI_File_read_ordered_begin, file, &found[2 * count], count, MPI_INT);
  CALL(MPI_File_read_ordered_end, file, &found[2 * count], MPI_STATUS_IGNORE);
  note("log", end, found, take_file(file, "log"));

  // When all write at once, the order is open, but no record may be lost.
  file = open_file("log");
  for (int i = 0; i < 50; ++i)
    CALL(MPI_File_write_shared, file, &me, 1, MPI_INT, MPI_STATUS_IGNORE);
  Ints records(ranks);
  for (const int writer : take_file(file, "log")) ++records.at(writer);
  ENSURE(records == Ints(ranks, 50));
}

/// What is open only for the pointer must have no name, or a kill would leave it behind.
void leave_no_pointer_file() {
  MPI_File file = open_file("log", new_file_mode | MPI_MODE_DELETE_ON_CLOSE);
  if (me == 0) CALL(MPI_File_write_shared, file, &me, 1, MPI_INT, MPI_STATUS_IGNORE);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  int stores = 0;
  for (const auto& descriptor : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code is_closed;
    const std::string path = std::filesystem::read_symlink(descriptor, is_closed);
    if (path.find(".weft-pointer-") == std::string::npos) continue;
    ++stores;
    ENSURE(path.ends_with("(deleted)"));
  }
  ENSURE(stores > 0);
  CALL(MPI_File_close, &file);

  CALL(MPI_File_open, MPI_COMM_SELF, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  for (const int count : {2, 3})
    CALL(MPI_File_write_shared, file, numbers(count).data(), count, MPI_INT, MPI_STATUS_IGNORE);
  MPI_Offset end = -1;
  CALL(MPI_File_get_position_shared, file, &end);
  ENSURE(end == 5 * sizeof(int));
  CALL(MPI_File_close, &file);
}

void resize_and_seek() {
  MPI_File file = open_file("sized");
  const auto file_bytes = [&] {
    MPI_Offset bytes = -1;
    CALL(MPI_File_get_size, file, &bytes);
    CALL(MPI_Barrier, MPI_COMM_WORLD);
    return bytes;
  };
  // After this call, Open MPI 4 fails in the file's next collective.
  if (under_weft_exec) {
    for (const int bytes : {100, 50}) CALL(MPI_File_preallocate, file, bytes);
    ENSURE(file_bytes() == 100);
  }
  CALL(MPI_File_write_at_all, file, me * sizeof(int), &me, 1, MPI_INT, MPI_STATUS_IGNORE);
  publish_writes(file);
  CALL(MPI_File_set_size, file, 12);
  note("size", file_bytes());
  CALL(MPI_File_close, &file);

  file = open_file("sized", MPI_MODE_RDWR | MPI_MODE_APPEND);
  MPI_Offset position = -1;
  CALL(MPI_File_get_position, file, &position);
  note("appending at", position);
  CALL(MPI_File_set_view, file, 4, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  CALL(MPI_File_seek, file, 3, MPI_SEEK_SET);
  CALL(MPI_File_seek, file, -2, MPI_SEEK_CUR);
  Ints found = blank(4);
  MPI_Status status;
  CALL(MPI_File_read, file, found.data(), 4, MPI_INT, &status);
  note("past the end", found, ints_in(status));
  // Open MPI 4 counts the displacement in the end, and a collective read counts what is missing.
  if (under_weft_exec) {
    CALL(MPI_File_seek, file, -1, MPI_SEEK_END);
    CALL(MPI_File_get_position, file, &position);
    CALL(MPI_File_read_at_all, file, 0, found.data(), 4, MPI_INT, &status);
    ENSURE(position == 1 && found == Ints{1, 2, -1, -1} && ints_in(status) == 2);
  }
  note("sized", take_file(file, "sized"));
}

void query_file() {
  const int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
  MPI_File file = open_file("scratch", mode);
  int its_mode = -1;
  int is_atomic = -1;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Info hints = MPI_INFO_NULL;
  CALL(MPI_File_get_amode, file, &its_mode);
  CALL(MPI_File_get_atomicity, file, &is_atomic);
  CALL(MPI_File_get_group, file, &group);
  CALL(MPI_File_get_info, file, &hints);
  CALL(MPI_File_set_info, file, hints);
  CALL(MPI_Info_free, &hints);
  note("file", its_mode == mode, is_atomic, take_members(group));
  ENSURE(USE(MPI_File_f2c)(USE(MPI_File_c2f)(file)) == file);
  ENSURE(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
  // MPICH tells only the first rank why.
  const int exists = failure_to_open("scratch", mode);
  note("exists", me == 0 ? exists : exists != MPI_SUCCESS);
  ENSURE(exists == MPI_ERR_FILE_EXISTS || !under_weft_exec);
  CALL(MPI_File_close, &file);
  CALL(MPI_Barrier, MPI_COMM_WORLD);
  note("deleted", failure_to_open("scratch", MPI_MODE_RDONLY));
  note("bad mode", failure_to_open("scratch", MPI_MODE_RDONLY | MPI_MODE_CREATE));
}

MPI_File failed_file = MPI_FILE_NULL;
int failed_class = MPI_SUCCESS;

void keep_file_error(MPI_File* file, int* code, ...) {
  failed_file = *file;
  failed_class = class_of(*code);
}

MPI_File open_with_handler(const char* name, int mode) {
  MPI_File file = open_file(name, mode);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  CALL(MPI_File_get_errhandler, file, &handler);
  ENSURE(handler == MPI_ERRORS_RETURN);
  CALL(MPI_File_create_errhandler, keep_file_error, &handler);
  CALL(MPI_File_set_errhandler, file, handler);
  CALL(MPI_Errhandler_free, &handler);
  return file;
}

void handle_file_errors() {
  MPI_File file = open_with_handler("input", new_file_mode);
  CALL(MPI_File_call_errhandler, file, MPI_ERR_OTHER);
  ENSURE(failed_file == file && failed_class == MPI_ERR_OTHER);
  CALL(MPI_File_close, &file);
  file = open_with_handler("input", MPI_MODE_RDONLY);
  const auto note_error = [](const char* label, int code) {
    ensure_handled(code, failed_class);
    note(label, failed_class);
  };
  note_error("read only", MPI_File_write(file, &me, 1, MPI_INT, MPI_STATUS_IGNORE));
  note_error("count", MPI_File_read(file, &me, -1, MPI_INT, MPI_STATUS_IGNORE));
  note("input", take_file(file, "input"));
}

// The site's MPI may hang on a write that fails, or report success, so it is no reference here.

void write_to_full_disk() {
  if (me == 0) std::filesystem::create_symlink("/dev/full", "full");
  MPI_File file = open_with_handler("full", MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE);
  Tiling tiling(1, 3);
  tiling.set_view(file);
  for (int form = 0; form < file_forms; ++form) {
    failed_file = MPI_FILE_NULL;
    const int code = write_view(form, file, tiling.own.data(), static_cast<int>(tiling.own.size()),
                                MPI_INT, MPI_STATUS_IGNORE);
    ENSURE(class_of(code) == MPI_ERR_NO_SPACE);
    ENSURE(failed_file == file && failed_class == MPI_ERR_NO_SPACE);
  }
  CALL(MPI_File_close, &file);
}

/// Only the last rank's write fails, and only after its first bytes. All must hear of it.
void write_past_limit() {
  constexpr MPI_Offset most_bytes = 1 << 30;
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  MPI_File file = open_file("limited", new_file_mode | MPI_MODE_DELETE_ON_CLOSE);
  const rlimit limit{most_bytes, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, SIG_IGN);
  const MPI_Offset offset = me + 1 < ranks ? 8 * me : most_bytes - 4;
  const int code =
      MPI_File_write_at_all(file, offset, numbers(2).data(), 2, MPI_INT, MPI_STATUS_IGNORE);
  ENSURE(class_of(code) == MPI_ERR_IO);
  CALL(MPI_File_close, &file);
  setrlimit(RLIMIT_FSIZE, &before);
}

}  // namespace

void check_files() {
  access_random_views();
  write_columns();
  use_shared_pointer();
  resize_and_seek();
  query_file();
  handle_file_errors();
  if (!under_weft_exec) return;
  leave_no_pointer_file();
  write_to_full_disk();
  write_past_limit();
}

}  // namespace plain_mpi
