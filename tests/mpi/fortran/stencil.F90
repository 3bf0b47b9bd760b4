! Heat spreads over a periodic plate, for as many steps as the argument says. The state is in every
! kind of variable that would be shared by threads. Each line starts with the rank that prints it.

#include "binding.inc"

module plate
  USE_MPI
  implicit none
  INCLUDE_MPI
  integer, parameter :: n = 200
  double precision, asynchronous :: heat(0:n + 1, 0:n + 1) = 0
  HANDLE(MPI_Comm) :: grid
  HANDLE(MPI_Datatype) :: row
  integer :: north, south, west, east, ierror

contains

  subroutine exchange_halo()
    HANDLE(MPI_Request) :: requests(4)
    call MPI_Irecv(heat(0, 1), 1, row, north, 1, grid, requests(1) IERROR)
    call MPI_Irecv(heat(n + 1, 1), 1, row, south, 2, grid, requests(2) IERROR)
    call MPI_Isend(heat(n, 1), 1, row, south, 1, grid, requests(3) IERROR)
    call MPI_Isend(heat(1, 1), 1, row, north, 2, grid, requests(4) IERROR)
    call MPI_Sendrecv(heat(1, n), n, MPI_DOUBLE_PRECISION, east, 3, heat(1, 0), n, &
                      MPI_DOUBLE_PRECISION, west, 3, grid, MPI_STATUS_IGNORE IERROR)
    call MPI_Sendrecv(heat(1, 1), n, MPI_DOUBLE_PRECISION, west, 4, heat(1, n + 1), n, &
                      MPI_DOUBLE_PRECISION, east, 4, grid, MPI_STATUS_IGNORE IERROR)
    call MPI_Waitall(4, requests, MPI_STATUSES_IGNORE IERROR)
  end subroutine

  subroutine step(report)
    external :: report
    ! gfortran makes an array of this size static.
    double precision :: next(n, n), change(1)
    integer, save :: steps = 0
    call exchange_halo()
    next = (heat(0:n - 1, 1:n) + heat(2:n + 1, 1:n) + heat(1:n, 0:n - 1) + heat(1:n, 2:n + 1)) / 4
    change = maxval(abs(next - heat(1:n, 1:n)))
    call MPI_Allreduce(MPI_IN_PLACE, change, 1, MPI_DOUBLE_PRECISION, MPI_MAX, grid IERROR)
    heat(1:n, 1:n) = next
    steps = steps + 1
    call report(steps, change(1))
  end subroutine
end module

program stencil
  use plate
  implicit none
  integer :: rank, ranks, extents(2), steps, done
  common /job/ rank, ranks
  character(len=20) :: word

  call MPI_Init(ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks IERROR)
  extents = 0
  call MPI_Dims_create(ranks, 2, extents IERROR)
  call MPI_Cart_create(MPI_COMM_WORLD, 2, extents, [.true., .true.], .false., grid IERROR)
  call MPI_Comm_rank(grid, rank IERROR)
  call MPI_Cart_shift(grid, 0, 1, north, south IERROR)
  call MPI_Cart_shift(grid, 1, 1, west, east IERROR)
  call MPI_Type_vector(n, 1, n + 2, MPI_DOUBLE_PRECISION, row IERROR)
  call MPI_Type_commit(row IERROR)

  call get_command_argument(1, word)
  read (word, *) steps
  if (rank == 0) read (*, '(a)') word
  call MPI_Bcast(word, len(word), MPI_CHARACTER, 0, grid IERROR)
  if (word == 'fail' .and. rank == 1) error stop 7
  if (word == 'hang') call MPI_Recv(done, 1, MPI_INTEGER, east, 9, grid, MPI_STATUS_IGNORE IERROR)
  open (10, file='output'//achar(iachar('0') + rank))

  call random_seed(put=[(rank + 17 * done, done=1, 64)])
  call random_number(heat(1:n, 1:n))
  do done = 1, steps
    call step(log_change)
  end do
  print '(i0, 1x, a, 1x, i0, es25.17)', rank, trim(word), command_argument_count(), sum(heat(1:n, 1:n))
  call MPI_Type_free(row IERROR)
  call MPI_Finalize(ierror)
  ! Nothing closes the file but the end of the program.
  if (mod(rank, 2) == 0) stop
  print '(i0, a)', rank, ' has not stopped'

contains

  ! It uses a variable of its host, so it is passed as code on the stack.
  subroutine log_change(number, change)
    integer :: number
    double precision :: change
    write (10, *) rank, number, done, change, heat(1, 1), heat(n, n)
  end subroutine
end program
