// The procedures that have the parameters of their C functions.

#include "mpi/fortran/subroutine.hpp"

namespace weft::detail::fortran {

ProcedureTable plain_procedures() {
  // clang-format off
  return {
      // The environment
      WEFT_PLAIN(Abort), WEFT_PLAIN(Add_error_class), WEFT_PLAIN(Add_error_code),
      WEFT_PLAIN(Add_error_string), WEFT_PLAIN(Alloc_mem), WEFT_PLAIN(Errhandler_free),
      WEFT_PLAIN(Error_class), WEFT_PLAIN(Error_string), WEFT_PLAIN(Finalize),
      WEFT_PLAIN(Finalized), WEFT_PLAIN(Free_mem), WEFT_PLAIN(Get_library_version),
      WEFT_PLAIN(Get_processor_name), WEFT_PLAIN(Get_version), WEFT_PLAIN(Initialized),
      WEFT_PLAIN(Is_thread_main), WEFT_PLAIN(Query_thread), WEFT_PLAIN(Info_create),
      WEFT_PLAIN(Info_delete), WEFT_PLAIN(Info_dup), WEFT_PLAIN(Info_free), WEFT_PLAIN(Info_get),
      WEFT_PLAIN(Info_get_nkeys), WEFT_PLAIN(Info_get_nthkey), WEFT_PLAIN(Info_get_valuelen),
      WEFT_PLAIN(Info_set),

      // Point-to-point
      WEFT_PLAIN(Bsend), WEFT_PLAIN(Bsend_init), WEFT_PLAIN(Buffer_attach), WEFT_PLAIN(Cancel),
      WEFT_PLAIN(Get_count), WEFT_PLAIN(Get_elements), WEFT_PLAIN(Get_elements_x),
      WEFT_PLAIN(Grequest_complete), WEFT_PLAIN(Ibsend), WEFT_PLAIN(Improbe), WEFT_PLAIN(Imrecv),
      WEFT_PLAIN(Iprobe), WEFT_PLAIN(Irecv), WEFT_PLAIN(Irsend), WEFT_PLAIN(Isend),
      WEFT_PLAIN(Issend), WEFT_PLAIN(Mprobe), WEFT_PLAIN(Mrecv), WEFT_PLAIN(Probe),
      WEFT_PLAIN(Recv), WEFT_PLAIN(Recv_init), WEFT_PLAIN(Request_free),
      WEFT_PLAIN(Request_get_status), WEFT_PLAIN(Rsend), WEFT_PLAIN(Rsend_init), WEFT_PLAIN(Send),
      WEFT_PLAIN(Send_init), WEFT_PLAIN(Sendrecv), WEFT_PLAIN(Sendrecv_replace), WEFT_PLAIN(Ssend),
      WEFT_PLAIN(Ssend_init), WEFT_PLAIN(Start), WEFT_PLAIN(Status_set_cancelled),
      WEFT_PLAIN(Status_set_elements), WEFT_PLAIN(Status_set_elements_x), WEFT_PLAIN(Test),
      WEFT_PLAIN(Test_cancelled), WEFT_PLAIN(Wait),

      // Collectives
      WEFT_PLAIN(Allgather), WEFT_PLAIN(Iallgather), WEFT_PLAIN(Allgatherv),
      WEFT_PLAIN(Iallgatherv), WEFT_PLAIN(Allreduce), WEFT_PLAIN(Iallreduce), WEFT_PLAIN(Alltoall),
      WEFT_PLAIN(Ialltoall), WEFT_PLAIN(Alltoallv), WEFT_PLAIN(Ialltoallv), WEFT_PLAIN(Barrier),
      WEFT_PLAIN(Ibarrier), WEFT_PLAIN(Bcast), WEFT_PLAIN(Ibcast), WEFT_PLAIN(Exscan),
      WEFT_PLAIN(Iexscan), WEFT_PLAIN(Gather), WEFT_PLAIN(Igather), WEFT_PLAIN(Gatherv),
      WEFT_PLAIN(Igatherv), WEFT_PLAIN(Neighbor_allgather), WEFT_PLAIN(Ineighbor_allgather),
      WEFT_PLAIN(Neighbor_allgatherv), WEFT_PLAIN(Ineighbor_allgatherv),
      WEFT_PLAIN(Neighbor_alltoall), WEFT_PLAIN(Ineighbor_alltoall), WEFT_PLAIN(Neighbor_alltoallv),
      WEFT_PLAIN(Ineighbor_alltoallv), WEFT_PLAIN(Reduce), WEFT_PLAIN(Ireduce),
      WEFT_PLAIN(Reduce_scatter), WEFT_PLAIN(Ireduce_scatter), WEFT_PLAIN(Reduce_scatter_block),
      WEFT_PLAIN(Ireduce_scatter_block), WEFT_PLAIN(Scan), WEFT_PLAIN(Iscan), WEFT_PLAIN(Scatter),
      WEFT_PLAIN(Iscatter), WEFT_PLAIN(Scatterv), WEFT_PLAIN(Iscatterv), WEFT_PLAIN(Op_commutative),
      WEFT_PLAIN(Op_free), WEFT_PLAIN(Reduce_local),

      // Datatypes
      WEFT_PLAIN(Get_address), WEFT_PLAIN(Pack), WEFT_PLAIN(Pack_external),
      WEFT_PLAIN(Pack_external_size), WEFT_PLAIN(Pack_size), WEFT_PLAIN(Unpack),
      WEFT_PLAIN(Unpack_external), WEFT_PLAIN(Type_commit), WEFT_PLAIN(Type_contiguous),
      WEFT_PLAIN(Type_create_darray), WEFT_PLAIN(Type_create_f90_complex),
      WEFT_PLAIN(Type_create_f90_integer), WEFT_PLAIN(Type_create_f90_real),
      WEFT_PLAIN(Type_create_hindexed), WEFT_PLAIN(Type_create_hindexed_block),
      WEFT_PLAIN(Type_create_hvector), WEFT_PLAIN(Type_create_indexed_block),
      WEFT_PLAIN(Type_create_resized), WEFT_PLAIN(Type_create_subarray),
      WEFT_PLAIN(Type_delete_attr), WEFT_PLAIN(Type_dup), WEFT_PLAIN(Type_free),
      WEFT_PLAIN(Type_free_keyval), WEFT_PLAIN(Type_get_envelope), WEFT_PLAIN(Type_get_extent),
      WEFT_PLAIN(Type_get_extent_x), WEFT_PLAIN(Type_get_name), WEFT_PLAIN(Type_get_true_extent),
      WEFT_PLAIN(Type_get_true_extent_x), WEFT_PLAIN(Type_indexed), WEFT_PLAIN(Type_set_name),
      WEFT_PLAIN(Type_size), WEFT_PLAIN(Type_size_x), WEFT_PLAIN(Type_vector),

      // Communicators and groups
      WEFT_PLAIN(Attr_delete), WEFT_PLAIN(Keyval_free), WEFT_PLAIN(Intercomm_create),
      WEFT_PLAIN(Intercomm_merge), WEFT_PLAIN(Comm_call_errhandler), WEFT_PLAIN(Comm_compare),
      WEFT_PLAIN(Comm_create), WEFT_PLAIN(Comm_create_group), WEFT_PLAIN(Comm_delete_attr),
      WEFT_PLAIN(Comm_disconnect), WEFT_PLAIN(Comm_dup), WEFT_PLAIN(Comm_dup_with_info),
      WEFT_PLAIN(Comm_free), WEFT_PLAIN(Comm_free_keyval), WEFT_PLAIN(Comm_get_errhandler),
      WEFT_PLAIN(Comm_get_info), WEFT_PLAIN(Comm_get_name), WEFT_PLAIN(Comm_get_parent),
      WEFT_PLAIN(Comm_group), WEFT_PLAIN(Comm_idup), WEFT_PLAIN(Comm_rank),
      WEFT_PLAIN(Comm_remote_group), WEFT_PLAIN(Comm_remote_size), WEFT_PLAIN(Comm_set_errhandler),
      WEFT_PLAIN(Comm_set_info), WEFT_PLAIN(Comm_set_name), WEFT_PLAIN(Comm_size),
      WEFT_PLAIN(Comm_split), WEFT_PLAIN(Comm_split_type), WEFT_PLAIN(Comm_test_inter),
      WEFT_PLAIN(Group_compare), WEFT_PLAIN(Group_difference), WEFT_PLAIN(Group_excl),
      WEFT_PLAIN(Group_free), WEFT_PLAIN(Group_incl), WEFT_PLAIN(Group_intersection),
      WEFT_PLAIN(Group_range_excl), WEFT_PLAIN(Group_range_incl), WEFT_PLAIN(Group_rank),
      WEFT_PLAIN(Group_size), WEFT_PLAIN(Group_translate_ranks), WEFT_PLAIN(Group_union),

      // Topologies
      WEFT_PLAIN(Cart_coords), WEFT_PLAIN(Cart_create), WEFT_PLAIN(Cart_get), WEFT_PLAIN(Cart_map),
      WEFT_PLAIN(Cart_rank), WEFT_PLAIN(Cart_shift), WEFT_PLAIN(Cart_sub), WEFT_PLAIN(Cartdim_get),
      WEFT_PLAIN(Dims_create), WEFT_PLAIN(Dist_graph_create),
      WEFT_PLAIN(Dist_graph_create_adjacent), WEFT_PLAIN(Dist_graph_neighbors),
      WEFT_PLAIN(Dist_graph_neighbors_count), WEFT_PLAIN(Graph_create), WEFT_PLAIN(Graph_get),
      WEFT_PLAIN(Graph_map), WEFT_PLAIN(Graph_neighbors), WEFT_PLAIN(Graph_neighbors_count),
      WEFT_PLAIN(Graphdims_get), WEFT_PLAIN(Topo_test),

      // Files
      WEFT_PLAIN(File_call_errhandler), WEFT_PLAIN(File_close), WEFT_PLAIN(File_delete),
      WEFT_PLAIN(File_get_amode), WEFT_PLAIN(File_get_atomicity), WEFT_PLAIN(File_get_byte_offset),
      WEFT_PLAIN(File_get_errhandler), WEFT_PLAIN(File_get_group), WEFT_PLAIN(File_get_info),
      WEFT_PLAIN(File_get_position), WEFT_PLAIN(File_get_position_shared),
      WEFT_PLAIN(File_get_size), WEFT_PLAIN(File_get_type_extent), WEFT_PLAIN(File_get_view),
      WEFT_PLAIN(File_open), WEFT_PLAIN(File_preallocate), WEFT_PLAIN(File_seek),
      WEFT_PLAIN(File_seek_shared), WEFT_PLAIN(File_set_atomicity), WEFT_PLAIN(File_set_errhandler),
      WEFT_PLAIN(File_set_info), WEFT_PLAIN(File_set_size), WEFT_PLAIN(File_set_view),
      WEFT_PLAIN(File_sync), WEFT_PLAIN(File_read), WEFT_PLAIN(File_read_all),
      WEFT_PLAIN(File_read_all_begin), WEFT_PLAIN(File_read_all_end), WEFT_PLAIN(File_read_at),
      WEFT_PLAIN(File_read_at_all), WEFT_PLAIN(File_read_at_all_begin),
      WEFT_PLAIN(File_read_at_all_end), WEFT_PLAIN(File_read_ordered),
      WEFT_PLAIN(File_read_ordered_begin), WEFT_PLAIN(File_read_ordered_end),
      WEFT_PLAIN(File_read_shared), WEFT_PLAIN(File_iread), WEFT_PLAIN(File_iread_all),
      WEFT_PLAIN(File_iread_at), WEFT_PLAIN(File_iread_at_all), WEFT_PLAIN(File_iread_shared),
      WEFT_PLAIN(File_write), WEFT_PLAIN(File_write_all), WEFT_PLAIN(File_write_all_begin),
      WEFT_PLAIN(File_write_all_end), WEFT_PLAIN(File_write_at), WEFT_PLAIN(File_write_at_all),
      WEFT_PLAIN(File_write_at_all_begin), WEFT_PLAIN(File_write_at_all_end),
      WEFT_PLAIN(File_write_ordered), WEFT_PLAIN(File_write_ordered_begin),
      WEFT_PLAIN(File_write_ordered_end), WEFT_PLAIN(File_write_shared), WEFT_PLAIN(File_iwrite),
      WEFT_PLAIN(File_iwrite_all), WEFT_PLAIN(File_iwrite_at), WEFT_PLAIN(File_iwrite_at_all),
      WEFT_PLAIN(File_iwrite_shared),

      // Windows
      WEFT_PLAIN(Win_allocate_shared), WEFT_PLAIN(Win_call_errhandler), WEFT_PLAIN(Win_delete_attr),
      WEFT_PLAIN(Win_fence), WEFT_PLAIN(Win_flush), WEFT_PLAIN(Win_flush_all),
      WEFT_PLAIN(Win_flush_local), WEFT_PLAIN(Win_flush_local_all), WEFT_PLAIN(Win_free),
      WEFT_PLAIN(Win_free_keyval), WEFT_PLAIN(Win_get_errhandler), WEFT_PLAIN(Win_get_group),
      WEFT_PLAIN(Win_get_info), WEFT_PLAIN(Win_get_name), WEFT_PLAIN(Win_lock),
      WEFT_PLAIN(Win_lock_all), WEFT_PLAIN(Win_set_errhandler), WEFT_PLAIN(Win_set_info),
      WEFT_PLAIN(Win_set_name), WEFT_PLAIN(Win_shared_query), WEFT_PLAIN(Win_sync),
      WEFT_PLAIN(Win_unlock), WEFT_PLAIN(Win_unlock_all),
  };
  // clang-format on
}

}  // namespace weft::detail::fortran
