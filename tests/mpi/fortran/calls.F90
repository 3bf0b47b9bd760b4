! The calls whose Fortran form needs more than integers for handles, on four ranks. Each line starts
! with the rank that prints it.

#include "binding.inc"

module calls
  use iso_c_binding
  USE_MPI
  implicit none
  INCLUDE_MPI
  integer, parameter :: wide = MPI_ADDRESS_KIND
  integer :: rank, left, right, ierror
  character(len=*), parameter :: line = '(i0, *(1x, g0))'

contains

  ! Puts the digits of one operand before those of the other, which does not commute.
  subroutine join_digits(first, second, count, datatype)
    integer :: count
    HANDLE(MPI_Datatype) :: datatype
#if BINDING == 2008
    type(c_ptr), value :: first, second
    integer, pointer :: a(:), b(:)
    call c_f_pointer(first, a, [count])
    call c_f_pointer(second, b, [count])
#else
    integer, target :: first(count), second(count)
    integer, pointer :: a(:), b(:)
    a => first
    b => second
#endif
    if (datatype /= MPI_INTEGER) error stop 'the operator has got another datatype'
    b = a * 10**(1 + int(log10(b + 0.5))) + b
  end subroutine

  subroutine operators()
    HANDLE(MPI_Op) :: op
    integer :: mine(2), all(2), prefix(2)
    double precision :: located(2)
    complex :: product(1)
    logical :: commutes, any_odd(1)
    call MPI_Op_create(join_digits, .false., op IERROR)
    call MPI_Op_commutative(op, commutes IERROR)
    mine = [rank + 1, 9 - rank]
    call MPI_Allreduce(mine, all, 2, MPI_INTEGER, op, MPI_COMM_WORLD IERROR)
    call MPI_Scan(mine, prefix, 2, MPI_INTEGER, op, MPI_COMM_WORLD IERROR)
    call MPI_Op_free(op IERROR)
    print line, rank, 'operator', all, prefix, commutes, op == MPI_OP_NULL

    located = [dble(mod(rank + 1, 3)), dble(rank)]
    product = cmplx(rank, 1)
    any_odd = rank == 3
    call MPI_Allreduce(MPI_IN_PLACE, located, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, MPI_COMM_WORLD IERROR)
    call MPI_Allreduce(MPI_IN_PLACE, product, 1, MPI_COMPLEX, MPI_PROD, MPI_COMM_WORLD IERROR)
    call MPI_Allreduce(MPI_IN_PLACE, any_odd, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD IERROR)
    print line, rank, 'predefined', nint(located), nint(real(product)), nint(aimag(product)), any_odd
  end subroutine

  subroutine copy_value(comm, key, extra, value, copied, keeps, code)
    HANDLE(MPI_Comm) :: comm
    integer :: key, code
    integer(wide) :: extra, value, copied
    logical :: keeps
    print line, rank, 'copying', comm == MPI_COMM_WORLD, key /= MPI_KEYVAL_INVALID, value
    copied = value + extra
    keeps = .true.
    code = MPI_SUCCESS
  end subroutine

  subroutine delete_value(comm, key, value, extra, code)
    HANDLE(MPI_Comm) :: comm
    integer :: key, code
    integer(wide) :: value, extra
    print line, rank, 'deleting', key /= MPI_KEYVAL_INVALID, value, extra
    code = MPI_SUCCESS
  end subroutine

  subroutine attributes()
    HANDLE(MPI_Comm) :: copy
    HANDLE(MPI_Datatype) :: pair, twin
    integer :: key, plain_key, type_key
    integer(wide) :: value, seen_by_c
    logical :: is_set
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, is_set IERROR)
    print line, rank, 'tags', is_set, value >= 32767 .and. value <= huge(0)

    call MPI_Comm_create_keyval(copy_value, delete_value, key, 2_wide**40 IERROR)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, plain_key, 0_wide IERROR)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 5_wide IERROR)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 10_wide + rank IERROR)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, plain_key, 1_wide IERROR)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy IERROR)
    call MPI_Comm_get_attr(copy, plain_key, value, is_set IERROR)
    print line, rank, 'not copied', is_set
    call swap_attribute_in_c(NUMBER(copy), key, seen_by_c)
    call MPI_Comm_get_attr(copy, key, value, is_set IERROR)
    print line, rank, 'across languages', seen_by_c, value, is_set
    call MPI_Comm_free(copy IERROR)
    call MPI_Comm_delete_attr(MPI_COMM_WORLD, key IERROR)
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, -1_wide IERROR)
    call MPI_Comm_free_keyval(key IERROR)

    call MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, type_key, 0_wide IERROR)
    call MPI_Type_contiguous(2, MPI_REAL, pair IERROR)
    call MPI_Type_set_attr(pair, type_key, 70_wide + rank IERROR)
    call MPI_Type_dup(pair, twin IERROR)
    call MPI_Type_free(pair IERROR)
    call MPI_Type_get_attr(twin, type_key, value, is_set IERROR)
    print line, rank, 'of a type', value, is_set, key == MPI_KEYVAL_INVALID, pair == MPI_DATATYPE_NULL
  end subroutine

  subroutine note_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code, class, length
    character(len=MPI_MAX_OBJECT_NAME) :: name
    call MPI_Error_class(code, class IERROR)
    call MPI_Comm_get_name(comm, name, length IERROR)
    print line, rank, 'handler', class == MPI_ERR_RANK, class == MPI_ERR_OTHER, '['//trim(name)//']', length
  end subroutine

  subroutine errors_and_strings()
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_Info) :: info
    character(len=MPI_MAX_ERROR_STRING) :: text
    character(len=12) :: value
    integer :: code, length
    logical :: is_set
    call MPI_Comm_dup(MPI_COMM_WORLD, comm IERROR)
    call MPI_Comm_set_name(comm, 'two words   ' IERROR)
    call MPI_Comm_create_errhandler(note_error, handler IERROR)
    call MPI_Comm_set_errhandler(comm, handler IERROR)
    call MPI_Errhandler_free(handler IERROR)
    call MPI_Send(rank, 1, MPI_INTEGER, 99, 0, comm, code)
    call MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER IERROR)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN IERROR)
    call MPI_Send(rank, 1, MPI_INTEGER, 99, 0, comm, code)
    call MPI_Comm_get_errhandler(comm, handler IERROR)
    text = repeat('x', len(text))
    call MPI_Error_string(MPI_ERR_TAG, text, length IERROR)
    print line, rank, 'returned', code /= MPI_SUCCESS, handler == MPI_ERRORS_RETURN, trim(text), length

    call MPI_Info_create(info IERROR)
    call MPI_Info_set(info, ' colour ', '  sky blue  ' IERROR)
    value = 'left alone'
    call MPI_Info_get(info, 'size', len(value), value, is_set IERROR)
    print line, rank, 'absent', is_set
    call MPI_Info_get(info, 'colour', len(value), value, is_set IERROR)
    call MPI_Info_free(info IERROR)
    print line, rank, 'info', '['//value//']', is_set, info == MPI_INFO_NULL
  end subroutine

  subroutine requests()
    HANDLE(MPI_Request) :: pending(3)
    HANDLE(MPI_Message) :: message
    DECLARE_STATUS(status)
    DECLARE_STATUSES(statuses, 3)
    integer, volatile :: got(3)
    integer :: index, count, indices(3), round
    logical :: is_done
    pending = MPI_REQUEST_NULL
    call MPI_Recv_init(got(2), 1, MPI_INTEGER, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, pending(2) IERROR)
    call MPI_Recv_init(got(3), 1, MPI_INTEGER, left, MPI_ANY_TAG, MPI_COMM_WORLD, pending(3) IERROR)
    do round = 1, 2
      call MPI_Startall(2, pending(2:3) IERROR)
      call MPI_Testany(3, pending, index, is_done, status IERROR)
      print line, rank, 'none yet', index == MPI_UNDEFINED, is_done
      call MPI_Barrier(MPI_COMM_WORLD IERROR)
      call MPI_Send(rank, 1, MPI_INTEGER, right, 3, MPI_COMM_WORLD IERROR)
      call MPI_Waitany(3, pending, index, status IERROR)
      print line, rank, 'any', index, got(3), FIELD(status, MPI_TAG), pending(3) == MPI_REQUEST_NULL
      call MPI_Barrier(MPI_COMM_WORLD IERROR)
      call MPI_Send(round, 1, MPI_INTEGER, right, 2, MPI_COMM_WORLD IERROR)
      call MPI_Waitsome(3, pending, count, indices, statuses IERROR)
      print line, rank, 'some', count, indices(1), got(2), FIELD_OF(statuses, 1, MPI_SOURCE)
    end do
    call MPI_Testsome(3, pending, count, indices, MPI_STATUSES_IGNORE IERROR)
    call MPI_Request_free(pending(2) IERROR)
    call MPI_Request_free(pending(3) IERROR)
    print line, rank, 'inactive', count == MPI_UNDEFINED, pending(2) == MPI_REQUEST_NULL

    call MPI_Isend(rank, 1, MPI_INTEGER, right, 4, MPI_COMM_WORLD, pending(1) IERROR)
    call MPI_Mprobe(left, 4, MPI_COMM_WORLD, message, status IERROR)
    call MPI_Get_count(status, MPI_INTEGER, count IERROR)
    call MPI_Imrecv(got, 3, MPI_INTEGER, message, pending(3) IERROR)
    is_done = .false.
    do while (.not. is_done)
      call MPI_Testall(3, pending, is_done, statuses IERROR)
    end do
    print line, rank, 'all', count, got(1), FIELD_OF(statuses, 3, MPI_TAG), message == MPI_MESSAGE_NULL

    call MPI_Isend(rank, 1, MPI_INTEGER, right, 5, MPI_COMM_WORLD, pending(1) IERROR)
    call MPI_Irecv(got, 1, MPI_INTEGER, left, 5, MPI_COMM_WORLD, pending(2) IERROR)
    call wait_in_c(NUMBER(pending(1)), MPI_STATUS_IGNORE, count)
    call wait_in_c(NUMBER(pending(2)), status, index)
    print line, rank, 'waited in C', count, index, FIELD(status, MPI_SOURCE), pending(2) == MPI_REQUEST_NULL
  end subroutine

  subroutine datatypes()
    integer, volatile :: whole
    double precision, volatile :: fraction
    HANDLE(MPI_Datatype) :: both, parts(4), spaced
    HANDLE(MPI_Group) :: world, pair
    integer(wide) :: addresses(2)
    integer :: integers(3), sent(8), got(4), round, bytes
    call MPI_Get_address(whole, addresses(1) IERROR)
    call MPI_Get_address(fraction, addresses(2) IERROR)
    call MPI_Type_create_struct(2, [1, 1], addresses, [MPI_INTEGER, MPI_DOUBLE_PRECISION], both IERROR)
    call MPI_Type_commit(both IERROR)
    whole = rank
    fraction = rank / 4d0
    call MPI_Bcast(MPI_BOTTOM, 1, both, 3, MPI_COMM_WORLD IERROR)
    call MPI_Type_get_contents(both, 3, 2, 2, integers, addresses, parts IERROR)
#if BINDING != 77
    call MPI_Sizeof(whole, bytes IERROR)
    print line, rank, 'size', bytes
#endif
    print line, rank, 'bottom', whole, fraction, integers, parts(2) == MPI_DOUBLE_PRECISION

    ! The ranks of a process take over the numbers of the types that the others have freed.
    sent = [(10 * rank + round, round=1, 8)]
    do round = 1, 6
      call MPI_Type_create_hindexed(1, [1], [4_wide * mod(round + rank, 2)], MPI_INTEGER, spaced IERROR)
      call MPI_Type_commit(spaced IERROR)
      parts = spaced
      call MPI_Alltoallw(sent, [1, 1, 1, 1], [0, 8, 16, 24], parts, got, [1, 1, 1, 1], [0, 4, 8, 12], &
                         [MPI_INTEGER, MPI_INTEGER, MPI_INTEGER, MPI_INTEGER], MPI_COMM_WORLD IERROR)
      call MPI_Type_free(spaced IERROR)
      print line, rank, 'typed exchange', got
    end do

    call MPI_Comm_group(MPI_COMM_WORLD, world IERROR)
    call MPI_Group_incl(world, 2, [3, 1], pair IERROR)
    call MPI_Group_rank(pair, round IERROR)
    call MPI_Group_free(pair IERROR)
    print line, rank, 'group', round, pair == MPI_GROUP_NULL
  end subroutine

#if BINDING == 77
  subroutine copy_integer(comm, key, extra, value, copied, keeps, code)
    integer :: comm, key, extra, value, copied, code
    logical :: keeps
    copied = value * extra
    keeps = .true.
    code = MPI_SUCCESS
  end subroutine

  subroutine mpi_1_forms()
    integer :: key, copy, value, strided, mixed, extent, bound, first, second, numbers(3)
    logical :: is_set
    call MPI_Keyval_create(copy_integer, MPI_NULL_DELETE_FN, key, -3, ierror)
    call MPI_Attr_put(MPI_COMM_WORLD, key, rank, ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
    call MPI_Attr_get(copy, key, value, is_set, ierror)
    call MPI_Address(numbers(1), first, ierror)
    call MPI_Address(numbers(3), second, ierror)
    call MPI_Type_hvector(3, 1, second - first, MPI_INTEGER, strided, ierror)
    call MPI_Type_struct(2, [1, 1], [4, 40], [strided, MPI_REAL], mixed, ierror)
    call MPI_Type_extent(mixed, extent, ierror)
    call MPI_Type_ub(mixed, bound, ierror)
    print line, rank, 'MPI-1', value, is_set, extent, bound
  end subroutine
#endif
end module

program all_calls
  use calls
  implicit none
  integer :: level
  double precision :: start
  call MPI_Init_thread(MPI_THREAD_FUNNELED, level IERROR)
  start = MPI_Wtime()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank IERROR)
  left = mod(rank + 3, 4)
  right = mod(rank + 1, 4)
  call operators()
  call attributes()
  call errors_and_strings()
  call requests()
  call datatypes()
#if BINDING == 77
  call mpi_1_forms()
#endif
  print line, rank, 'done', level >= MPI_THREAD_FUNNELED, MPI_Wtime() > start
  call MPI_Finalize(ierror)
end program
