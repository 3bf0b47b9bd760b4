#include "mpi/fortran/subroutine.hpp"

#include <fmt/format.h>

#include <cctype>
#include <unordered_map>

#include <weft/team.hpp>

namespace weft::detail {
namespace fortran {

void FortranCall::stop(std::string_view cause) {
  fmt::print(stderr, "weft-exec: {}\n", cause);
  weft::abort(1);
}

Argument<const char*>::Argument(Passed passed)
    : text(static_cast<const char*>(passed.address), passed.characters) {
  text.erase(text.find_last_not_of(' ') + 1);
  text.erase(0, text.find_first_not_of(' '));
  value = text.c_str();
}

Argument<char*>::~Argument() {
  const std::string_view result = value;
  if (passed.call.code != MPI_SUCCESS || result == unwritten) return;
  auto* const characters = static_cast<char*>(passed.address);
  std::fill(characters + result.copy(characters, passed.characters), characters + passed.characters,
            ' ');
}

}  // namespace fortran

namespace {

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter));
  return lower;
}

/// Gives "send" for "mpi_send_" or "PMPI_SEND", and nothing for a name that is not one of MPI's
/// Fortran procedures. C's names differ from those in having letters of both cases.
std::string procedure_name(std::string_view symbol) {
  std::string name = in_lower_case(symbol);
  if (name != symbol && std::ranges::any_of(symbol, islower)) return {};
  if (!name.starts_with("mpi_") && !name.starts_with("pmpi_") && !name.starts_with("pmpir_"))
    return {};
  name.erase(name.find_last_not_of('_') + 1);
  return name.erase(0, name.find('_') + 1);
}

/// `mpi_f08` and the forms that take a `C_PTR` have names of their own.
std::string without_variant(const std::string& name) {
  const bool has_variant =
      name.ends_with("_f08") || name.ends_with("_f08ts") || name.ends_with("_cptr");
  return has_variant ? name.substr(0, name.rfind('_')) : name;
}

std::unordered_map<std::string, void*> implemented_procedures() {
  using namespace fortran;
#ifdef OPEN_MPI
  const auto tables = {array_procedures, callback_procedures, plain_procedures, removed_procedures,
                       special_procedures};
#else
  const auto tables = {callback_procedures, removed_procedures};
#endif
  std::unordered_map<std::string, void*> all;
  for (const auto table : tables) {
    for (const Procedure& each : table()) {
      if (each.c_function != nullptr) all.emplace(in_lower_case(each.name), each.code);
    }
  }
  return all;
}

}  // namespace

void* find_fortran_procedure(std::string_view symbol) {
  // Open MPI can be configured for integers of 8 bytes.
  if constexpr (!std::is_same_v<MPI_Fint, int>) return nullptr;
  static const auto& all = *new auto(implemented_procedures());
  const std::string name = procedure_name(symbol);
  auto found = all.find(name);
  // Those of "_f08ts" get descriptors of their buffers, which these procedures cannot read.
  if (found == all.end() && !name.ends_with("_f08ts")) found = all.find(without_variant(name));
  return found != all.end() ? found->second : nullptr;
}

bool needs_no_rank(std::string_view symbol) {
  const std::string name = without_variant(procedure_name(symbol));
  // Module procedures compare or copy handles, or are the predefined callbacks of `mpi_f08`.
  return symbol.starts_with("__mpi_") || name.starts_with("sizeof_") || name.ends_with("_fn") ||
         name == "conversion_fn_null" || name == "aint_add" || name == "aint_diff" ||
         name == "f_sync_reg" || name == "type_match_size" || name == "status_f2f08" ||
         name == "status_f082f";
}

bool needs_missing_function(std::string_view symbol) {
  std::string name = without_variant(procedure_name(symbol));
  if (name.empty() || needs_no_rank(symbol)) return false;
  name.front() = static_cast<char>(std::toupper(name.front()));
  return find_mpi_function("MPI_" + name) == nullptr;
}

}  // namespace weft::detail
