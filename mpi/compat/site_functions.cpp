// The functions that stay the site's, because they name no communicator, group or request.

#include "mpi/compat/function_table.hpp"

namespace weft::detail::compat {
namespace {

/// A handle of which the program may have a copy.
template <class T>
concept SiteHandle =
    std::is_pointer_v<T> && (std::is_same_v<T, MPI_Datatype> || std::is_same_v<T, MPI_Info>);

/// One argument on its way to the site's MPI, and back.
template <class T>
struct Forwarded {
  Forwarded(const HandleCopies& /*handles*/, T given) : value(given) {}
  T value;
};

template <SiteHandle Handle>
struct Forwarded<Handle> {
  Forwarded(const HandleCopies& handles, Handle given) : value(handles.to_site(given)) {}
  Handle value;
};

/// The site's function works on the program's variable, which holds the site's handle meanwhile.
template <SiteHandle Handle>
struct Forwarded<Handle*> {
  Forwarded(const HandleCopies& copies, Handle* given) : handles(copies), value(given) {
    if (value != nullptr) *value = handles.to_site(*value);
  }
  Forwarded(const Forwarded&) = delete;
  Forwarded& operator=(const Forwarded&) = delete;
  ~Forwarded() {
    if (value != nullptr) *value = handles.to_program(*value);
  }

  const HandleCopies& handles;
  Handle* value;
};

template <auto function, class Signature = std::remove_pointer_t<decltype(function)>>
struct SiteBody;

template <auto function, class... Given>
struct SiteBody<function, int(Given...)> {
  static void run(MpiCall& call, Given... given) {
    ask_site(function, Forwarded<Given>(call.rank.handles, given).value...);
  }
};

}  // namespace

#define WEFT_SITE_AS(admission, name) WEFT_MPI_AS(admission, name, SiteBody<&PMPI_##name>::run)
#define WEFT_SITE(name) WEFT_SITE_AS(exclusive, name)

FunctionTable site_functions() {
  return {
      WEFT_SITE_AS(always, Get_version),
      WEFT_SITE_AS(always, Get_library_version),
      WEFT_SITE_AS(reading, Get_processor_name),
      WEFT_SITE(Alloc_mem),
      WEFT_SITE(Free_mem),
      WEFT_SITE(Dims_create),

      // Since MPI 4, these may be called at any time.
      WEFT_SITE_AS(always, Info_create),
      WEFT_SITE_AS(always, Info_delete),
      WEFT_SITE_AS(always, Info_dup),
      WEFT_SITE_AS(always, Info_free),
      WEFT_SITE_AS(always, Info_get),
      WEFT_SITE_AS(always, Info_get_nkeys),
      WEFT_SITE_AS(always, Info_get_nthkey),
      WEFT_SITE_AS(always, Info_get_valuelen),
      WEFT_SITE_AS(always, Info_set),
#if MPI_VERSION >= 4
      WEFT_SITE_AS(always, Info_get_string),
#endif

      WEFT_SITE(Type_commit),
      WEFT_SITE(Type_contiguous),
      WEFT_SITE(Type_create_darray),
      WEFT_SITE(Type_create_f90_complex),
      WEFT_SITE(Type_create_f90_integer),
      WEFT_SITE(Type_create_f90_real),
      WEFT_SITE(Type_create_hindexed),
      WEFT_SITE(Type_create_hindexed_block),
      WEFT_SITE(Type_create_hvector),
      WEFT_SITE(Type_create_indexed_block),
      WEFT_SITE(Type_create_resized),
      WEFT_SITE(Type_create_subarray),
      WEFT_SITE(Type_get_envelope),
      WEFT_SITE(Type_get_extent),
      WEFT_SITE(Type_get_extent_x),
      WEFT_SITE(Type_get_true_extent),
      WEFT_SITE(Type_get_true_extent_x),
      WEFT_SITE(Type_indexed),
      WEFT_SITE(Type_match_size),
      WEFT_SITE(Type_size_x),
      WEFT_SITE(Type_vector),
      WEFT_SITE(Pack_external),
      WEFT_SITE(Pack_external_size),
      WEFT_SITE(Unpack_external),

      // A status has the site's fields, filled in as it would.
      WEFT_SITE(Get_elements),
      WEFT_SITE(Get_elements_x),
      WEFT_SITE(Status_set_cancelled),
      WEFT_SITE(Status_set_elements),
      WEFT_SITE(Status_set_elements_x),
      WEFT_SITE(Status_c2f),
      WEFT_SITE(Status_f2c),
#if MPI_VERSION >= 5 || OMPI_MAJOR_VERSION >= 5
      WEFT_SITE(Status_c2f08),
      WEFT_SITE(Status_f082c),
      WEFT_SITE(Status_f2f08),
      WEFT_SITE(Status_f082f),
#endif
      WEFT_SITE(Test_cancelled),
  };
}

}  // namespace weft::detail::compat
