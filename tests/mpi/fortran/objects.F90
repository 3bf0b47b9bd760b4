! Files, topologies, inter-communicators, windows and generalised requests, on four ranks. Each line
! starts with the rank that prints it.

#include "binding.inc"

module objects
  use iso_c_binding
  USE_MPI
  implicit none
  INCLUDE_MPI
  integer, parameter :: wide = MPI_ADDRESS_KIND, offset = MPI_OFFSET_KIND
  integer :: rank, left, right, ierror
  character(len=*), parameter :: line = '(i0, *(1x, g0))'

contains

  subroutine note_file_error(file, code)
    HANDLE(MPI_File) :: file
    integer :: code
    print line, rank, 'file handler', file /= MPI_FILE_NULL, code == MPI_ERR_OTHER
  end subroutine

  ! Each rank writes a quarter of a square of letters.
  subroutine files()
    HANDLE(MPI_File) :: file
    HANDLE(MPI_Datatype) :: quarter, element, pattern
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Errhandler) :: handler
    DECLARE_STATUS(status)
    character(len=MPI_MAX_DATAREP_STRING) :: representation
    character, volatile :: letters(4), row(4)
    integer(offset) :: start, bytes
    integer :: count, code, class
    call MPI_File_open(MPI_COMM_WORLD, 'absent', MPI_MODE_RDONLY, MPI_INFO_NULL, file, code)
    call MPI_Error_class(code, class IERROR)
    print line, rank, 'absent', class == MPI_ERR_NO_SUCH_FILE

    call MPI_Type_create_subarray(2, [4, 4], [2, 2], [2 * mod(rank, 2), 2 * (rank / 2)], &
                                  MPI_ORDER_FORTRAN, MPI_CHARACTER, quarter IERROR)
    call MPI_Type_commit(quarter IERROR)
    call MPI_File_open(MPI_COMM_WORLD, 'output     ', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file IERROR)
    call MPI_File_set_view(file, 0_offset, MPI_CHARACTER, quarter, 'native', MPI_INFO_NULL IERROR)
    letters = [(achar(iachar('a') + 4 * rank + count), count=0, 3)]
    call MPI_File_write_all(file, letters, 4, MPI_CHARACTER, status IERROR)
    call MPI_Get_count(status, MPI_CHARACTER, count IERROR)
    call MPI_File_get_view(file, start, element, pattern, representation IERROR)
    print line, rank, 'written', count, start, element == MPI_CHARACTER, '['//trim(representation)//']'

    call MPI_File_sync(file IERROR)
    call MPI_Barrier(MPI_COMM_WORLD IERROR)
    call MPI_File_set_view(file, 0_offset, MPI_CHARACTER, MPI_CHARACTER, 'native', MPI_INFO_NULL IERROR)
    call MPI_File_iread_at(file, 4_offset * rank, row, 4, MPI_CHARACTER, request IERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    call MPI_File_get_size(file, bytes IERROR)
    call MPI_File_create_errhandler(note_file_error, handler IERROR)
    call MPI_File_set_errhandler(file, handler IERROR)
    call MPI_File_call_errhandler(file, MPI_ERR_OTHER IERROR)
    call MPI_File_close(file IERROR)
    print line, rank, 'read', row, bytes, file == MPI_FILE_NULL
  end subroutine

  subroutine topologies()
    HANDLE(MPI_Comm) :: grid, rows, ring
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Datatype) :: types(2)
    integer :: extents(2), place(2), sources, destinations
    integer, volatile :: sent(2), got(2), counts(2)
    integer(wide), volatile :: offsets(2)
    logical :: periodic(2), is_weighted
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [2, 2], [.true., .false.], .false., grid IERROR)
    call MPI_Cart_get(grid, 2, extents, periodic, place IERROR)
    call MPI_Cart_sub(grid, [.false., .true.], rows IERROR)
    got = -1
    call MPI_Neighbor_allgather(rank, 1, MPI_INTEGER, got, 1, MPI_INTEGER, rows IERROR)
    print line, rank, 'grid', extents, periodic, place, got

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, [left, right], MPI_UNWEIGHTED, 2, [right, left], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., ring IERROR)
    call MPI_Dist_graph_neighbors_count(ring, sources, destinations, is_weighted IERROR)
    sent = [10, 20] + rank
    counts = 1
    offsets = [0, 4]
    types = MPI_INTEGER
    call MPI_Ineighbor_alltoallw(sent, counts, offsets, types, got, counts, offsets, types, ring, request IERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    print line, rank, 'ring', sources, destinations, is_weighted, got
  end subroutine

  subroutine two_groups()
    HANDLE(MPI_Comm) :: half, between, merged
    HANDLE(MPI_Comm), volatile :: copy
    HANDLE(MPI_Request) :: request
    integer :: mine(6), others(3), position, code
    logical :: is_inter
    call MPI_Comm_split(MPI_COMM_WORLD, min(rank, 1), 0, half IERROR)
    call MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - min(rank, 1), 7, between IERROR)
    call MPI_Comm_test_inter(between, is_inter IERROR)
    mine = [(rank * code, code=1, 6)]
    ! The binding gets an array section with gaps.
    if (rank > 0) call MPI_Bcast(mine(1:6:2), 3, MPI_INTEGER, 0, half IERROR)
    call MPI_Allreduce(mine, others, 3, MPI_INTEGER, MPI_SUM, between IERROR)
    call MPI_Intercomm_merge(between, rank == 0, merged IERROR)
    call MPI_Comm_idup(merged, copy, request IERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    call MPI_Comm_rank(copy, position IERROR)
    print line, rank, 'two groups', is_inter, others, position
  end subroutine

  subroutine shared_window()
    HANDLE(MPI_Win) :: window
    type(c_ptr) :: own, neighbours
    integer, pointer, volatile :: number
    integer(wide) :: bytes, base, unit
    integer :: neighbours_unit
    logical :: is_set(3)
    call MPI_Win_allocate_shared(8_wide, 4, MPI_INFO_NULL, MPI_COMM_WORLD, own, window IERROR)
    call c_f_pointer(own, number)
    call MPI_Win_fence(0, window IERROR)
    number = 100 + rank
    call MPI_Win_fence(0, window IERROR)
    call MPI_Win_shared_query(window, right, bytes, neighbours_unit, neighbours IERROR)
    call c_f_pointer(neighbours, number)
    print line, rank, 'window', number, bytes, neighbours_unit

    call MPI_Win_get_attr(window, MPI_WIN_BASE, base, is_set(1) IERROR)
    call MPI_Win_get_attr(window, MPI_WIN_SIZE, bytes, is_set(2) IERROR)
    call MPI_Win_get_attr(window, MPI_WIN_DISP_UNIT, unit, is_set(3) IERROR)
    call MPI_Win_free(window IERROR)
    print line, rank, 'its attributes', base == transfer(own, base), bytes, unit, is_set, window == MPI_WIN_NULL
  end subroutine

  subroutine query_request(state, status, code)
    integer(wide) :: state
    DECLARE_STATUS(status)
    integer :: code
    call MPI_Status_set_elements(status, MPI_INTEGER, int(state), code)
    call MPI_Status_set_cancelled(status, .false., code)
  end subroutine

  subroutine free_request(state, code)
    integer(wide) :: state
    integer :: code
    state = -state
    code = MPI_SUCCESS
  end subroutine

  subroutine cancel_request(state, is_complete, code)
    integer(wide) :: state
    logical :: is_complete
    integer :: code
    print line, rank, 'cancelling', state, is_complete
    code = MPI_SUCCESS
  end subroutine

  subroutine generalised_request()
    HANDLE(MPI_Request) :: request
    DECLARE_STATUS(status)
    integer(wide), volatile :: state
    integer :: count
    state = 5 + rank
    call MPI_Grequest_start(query_request, free_request, cancel_request, state, request IERROR)
    call MPI_Cancel(request IERROR)
    call MPI_Grequest_complete(request IERROR)
    call MPI_Wait(request, status IERROR)
    call MPI_Get_count(status, MPI_INTEGER, count IERROR)
    print line, rank, 'generalised', count, state, MPI_Aint_diff(MPI_Aint_add(state, 9_wide), state)
  end subroutine
end module

program all_objects
  use objects
  implicit none
  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank IERROR)
  left = mod(rank + 3, 4)
  right = mod(rank + 1, 4)
  call files()
  call topologies()
  call two_groups()
  call shared_window()
  call generalised_request()
  call MPI_Finalize(ierror)
end program
