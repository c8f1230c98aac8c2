! The calls of `ring.c`, through mpif.h, or with -DMODULE `use mpi`, or with -DF08 `use mpi_f08`.

#ifdef F08
#define IERROR
#else
#define IERROR , ierror
#endif

program ring
#if defined(F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
#elif defined(MODULE)
  use mpi
  implicit none
  integer :: requests(2)
#else
  implicit none
  include 'mpif.h'
  integer :: requests(2)
#endif
  integer :: rank, size, next, previous, lap, ierror, ranks
  double precision, asynchronous :: out(8), in(8)

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, size, ierror)
  next = modulo(rank + 1, size)
  previous = modulo(rank - 1, size)
  out = 1
  do lap = 1, 100
    ierror = -1
    call MPI_Send(out, 1, MPI_DOUBLE_PRECISION, next, 0, MPI_COMM_WORLD, ierror)
    if (ierror /= MPI_SUCCESS) error stop 'ierror is not set'
    call MPI_Recv(in, 8, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE IERROR)
    call MPI_Irecv(in, 4, MPI_DOUBLE_PRECISION, previous, MPI_ANY_TAG, MPI_COMM_WORLD, requests(1) IERROR)
    call MPI_Isend(out, 4, MPI_DOUBLE_PRECISION, next, 1, MPI_COMM_WORLD, requests(2) IERROR)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE IERROR)
    call MPI_Sendrecv(out, 2, MPI_DOUBLE_PRECISION, next, 2, in, 2, MPI_DOUBLE_PRECISION, previous, 2, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE IERROR)
  end do
  ranks = 1
  call MPI_Allreduce(MPI_IN_PLACE, ranks, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD IERROR)
  call MPI_Finalize(ierror)
  if (ranks /= size .or. in(1) /= 1) error stop 'wrong result'
end program
