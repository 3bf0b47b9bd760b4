! What differs between MPI's three Fortran bindings. BINDING is 77 for mpif.h, 90 for the module
! mpi, and 2008 for mpi_f08.

#if BINDING == 2008
#define USE_MPI use mpi_f08
#define INCLUDE_MPI
#define HANDLE(kind) type(kind)
#define NUMBER(handle) handle%mpi_val
#define DECLARE_STATUS(name) type(MPI_Status) :: name
#define DECLARE_STATUSES(name, count) type(MPI_Status) :: name(count)
#define FIELD(status, name) status%name
#define FIELD_OF(statuses, index, name) statuses(index)%name
#define IERROR
#else
#if BINDING == 90
#define USE_MPI use mpi
#define INCLUDE_MPI
#else
#define USE_MPI
#define INCLUDE_MPI include 'mpif.h'
#endif
#define HANDLE(kind) integer
#define NUMBER(handle) handle
#define DECLARE_STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define DECLARE_STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define FIELD(status, name) status(name)
#define FIELD_OF(statuses, index, name) statuses(name, index)
#define IERROR , ierror
#endif
