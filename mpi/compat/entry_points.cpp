#include "mpi/compat/entry_points.hpp"

#include <unordered_map>
#include <utility>

#include "lib/coll/run/joining.hpp"
#include "lib/comm/message_access.hpp"
#include "mpi/compat/conversions.hpp"
#include "mpi/compat/fortran_handles.hpp"
#include "mpi/compat/function_table.hpp"

namespace weft::detail {
namespace {

using FunctionsByName = std::unordered_map<std::string_view, void*>;

FunctionsByName gather_mpi_functions() {
  using namespace compat;
  FunctionsByName all;
  for (const auto table :
       {attribute_functions,   cartesian_functions,   comm_functions,      completion_functions,
        environment_functions, error_functions,       file_data_functions, file_functions,
        fortran_functions,     generalised_functions, graph_functions,     group_functions,
        intercomm_functions,   message_functions,     moving_functions,    neighbour_functions,
        reducing_functions,    site_functions,        type_functions,      window_functions}) {
    for (const TableEntry& entry : table()) all.emplace(entry.name, entry.function);
  }
  return all;
}

// It is never destroyed, since a rank may load a library while the process exits.
const FunctionsByName& all_mpi_functions() {
  static const auto& all = *new auto(gather_mpi_functions());
  return all;
}

}  // namespace

MpiRank::MpiRank(Comm& all, HandleCopies copies)
    : endpoint(MessageAccess::open(all, {"weft-exec"}).endpoint()),
      handles(std::move(copies)),
      world(&compat::CommObject::make(*this, MPI_ERRORS_ARE_FATAL)),
      self(&compat::CommObject::make(*this, MPI_ERRORS_ARE_FATAL)),
      types(handles) {
  Communicator& everyone = MessageAccess::open(all, {"weft-exec"});
  everyone.retain();
  world->adopt(MessageAccess::make_comm(everyone));
  world->handle_bits = compat::bits_of(world_handle);
  world->name = "MPI_COMM_WORLD";
  self->adopt(communicator_of_one(endpoint));
  self->handle_bits = compat::bits_of(handles.to_program(MPI_COMM_SELF));
  self->name = "MPI_COMM_SELF";
  compat::number_predefined_handles(*this);
}

// The team must get its communicators back. The rest of what the program has not freed lasts until
// the process ends, which it is about to do.
MpiRank::~MpiRank() {
  while (!all_comms.empty()) all_comms.front().retire();
}

void* find_mpi_function(std::string_view name) {
  const auto found = all_mpi_functions().find(name);
  return found != all_mpi_functions().end() ? found->second : nullptr;
}

std::vector<std::string_view> mpi_function_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, function] : all_mpi_functions()) names.push_back(name);
  return names;
}

MpiRank& begin_mpi_rank(Comm& world, HandleCopies handles) {
  // The site's errors go to the rank's own handlers.
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF})
    compat::ask_site(PMPI_Comm_set_errhandler, comm, MPI_ERRORS_RETURN);
  compat::open_api_to_programs();
  compat::calling_rank = new MpiRank(world, std::move(handles));
  return *compat::calling_rank;
}

void join_mpi_rank(MpiRank& rank) { compat::calling_rank = &rank; }

MpiPhase mpi_phase(const MpiRank& rank) {
  const MpiPhase phase = rank.phase;
  return phase == MpiPhase::initialized && rank.is_started_by_weft ? MpiPhase::before_init : phase;
}

void end_mpi_rank(MpiRank& rank) {
  compat::calling_rank = nullptr;
  delete &rank;
}

}  // namespace weft::detail
